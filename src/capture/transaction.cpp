#include "capture/transaction.hpp"

#include "capture/bell.hpp"
#include "capture/clock.hpp"
#include "capture/replicated_commit.hpp"
#include "catalog/settings.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "access/parallel.h"
}

namespace cdc::capture {
namespace {

struct PendingAction {
    SubTransactionId subtransaction;
    ObjectId instance;
    CommitAction action;
    int64 argument;
};

struct Suspension {
    SubTransactionId subtransaction;
    ObjectId instance;
    bool begins;
};

// Lives in TopTransactionContext.
struct Transaction {
    int64 key = clock::draw();
    Map<ObjectId, OpenChanges*> batches;
    OpenChanges* last_used = nullptr;
    Vector<PendingAction> actions;
    Vector<Suspension> suspensions;
    std::optional<String> first_actor; // for a setting that is over by the commit, as a function's SET clause is
    SubTransactionId first_change_in = InvalidSubTransactionId; // invalid again if the first change is rolled back
    bool sealed = false;
};

Transaction* current = nullptr;
int32 sequence_number = 0;
void (*capture_callback)() = nullptr;

Transaction& transaction() {
    if (current == nullptr) {
        const pg::InContext scope(TopTransactionContext);
        current = pg::make<Transaction>();
        clock::share_key(current->key);
    }
    if (current->first_change_in == InvalidSubTransactionId) {
        current->first_change_in = GetCurrentSubTransactionId();
        if (*settings::actor != '\0') {
            const pg::InContext scope(TopTransactionContext);
            current->first_actor = settings::actor;
        }
    }
    return *current;
}

OpenChanges& find_or_open(Transaction& open, ObjectId instance) {
    if (open.sealed) {
        pg::fail(ERRCODE_INVALID_TRANSACTION_STATE, "cannot capture a change in a transaction that is committing");
    }
    if (const auto found = open.batches.find(instance); found != open.batches.end()) {
        return *found->second;
    }
    const pg::InContext scope(TopTransactionContext);
    auto* batch = pg::make<OpenChanges>(OpenChanges{{.instance = instance, .tx = open.key}});
    open.batches.emplace(instance, batch);
    return *batch;
}

int32 changed_tables(const Transaction& open) {
    return static_cast<int32>(std::count_if(open.batches.begin(), open.batches.end(),
                                            [](const auto& entry) { return entry.second->changes > 0; }));
}

void settle_actors(TransactionChanges& batch, const Author& author) {
    if (batch.actors.empty() && author.actor && *settings::actor == '\0') {
        batch.actors.note(0, "");
    }
    if (!batch.actors.empty()) {
        batch.actors = batch.actors.settled(settings::actor, author.actor.value_or(""));
    }
}

bool needs_commit_row(const Transaction& open, const OpenChanges& batch) {
    const auto is_for_instance = [&](const PendingAction& action) { return action.instance == batch.instance; };
    return batch.changes > 0 || std::any_of(open.actions.begin(), open.actions.end(), is_for_instance);
}

std::optional<ReplicatedCommit> as_replicated(const Transaction& open) {
    if (!ReplicatedCommit::is_under_way()) {
        return std::nullopt;
    }
    Vector<ObjectId> tables;
    for (const auto& [instance, batch] : open.batches) {
        if (needs_commit_row(open, *batch)) {
            tables.push_back(instance);
        }
    }
    return ReplicatedCommit(tables);
}

Lsn write_commits(const Transaction& open) {
    Author author = current_author();
    if (!author.actor && open.first_actor) {
        author.actor = open.first_actor;
    }
    const CommitWriter log;
    const std::optional<ReplicatedCommit> replicated = as_replicated(open);
    const Lsn lsn = clock::begin_commit();
    // A commit action, such as a change of a table's columns, is dated by the LSN.
    const TimestampTz time = replicated && open.actions.empty() ? replicated->time_at(lsn) : lsn;
    const int32 tables = changed_tables(open);
    for (const auto& [instance, batch] : open.batches) {
        if (needs_commit_row(open, *batch)) {
            settle_actors(*batch, author);
            log.write(*batch, lsn, time, author, tables);
        }
    }
    clock::note_commit_rows();
    return lsn;
}

void seal(Transaction& open) {
    Assert(!open.sealed);
    open.sealed = true;
    if ((open.actions.empty() && !has_own_changes()) || !catalog::is_installed()) {
        return;
    }
    const pg::InContext scope(TopTransactionContext);
    // The commit rows finish what the transaction wrote before any SET TRANSACTION READ ONLY.
    const bool is_read_only = std::exchange(XactReadOnly, false);
    capture_callback();
    const Lsn lsn = write_commits(open);

    for (const PendingAction& pending : open.actions) {
        const pg::LatestSnapshot snapshot;
        pending.action(pending.instance, lsn, pending.argument);
    }
    XactReadOnly = is_read_only;
}

void on_transaction_event(XactEvent event, void* /*argument*/) {
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        if (current != nullptr) {
            pg::guard([] { seal(*current); });
        }
    } else if (event != XACT_EVENT_PARALLEL_PRE_COMMIT) {
        // By now a commit is visible to new snapshots, and a prepared transaction's commit rows hold the horizon.
        clock::end_commit();
        bell::ring();
        if (std::exchange(current, nullptr) != nullptr) {
            clock::share_key(0);
        }
        sequence_number = 0;
    }
}

// Subtransaction ids only rise, so the ids from `aborted` up are those of the aborted one and its children.
void roll_back(Transaction& open, SubTransactionId aborted) noexcept {
    if (open.first_change_in >= aborted) {
        open.first_change_in = InvalidSubTransactionId;
        open.first_actor.reset();
    }
    for (const auto& [instance, batch] : open.batches) {
        while (!batch->savepoints.empty() && batch->savepoints.back().subtransaction >= aborted) {
            batch->changes = batch->savepoints.back().changes;
            batch->savepoints.pop_back();
        }
        batch->seen_before_truncate.reset();
        // The lock on the change table may go too, and then VACUUM can cut off the pages of those rows.
        if (batch->changes == 0) {
            batch->new_rows.reset();
        }
    }
    while (!open.actions.empty() && open.actions.back().subtransaction >= aborted) {
        open.actions.pop_back();
    }
    while (!open.suspensions.empty() && open.suspensions.back().subtransaction >= aborted) {
        open.suspensions.pop_back();
    }
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId own, SubTransactionId /*parent*/,
                             void* /*argument*/) {
    if (event != SUBXACT_EVENT_ABORT_SUB) {
        return;
    }
    if (current == nullptr || !current->sealed) {
        clock::end_commit();
    }
    if (current != nullptr) {
        roll_back(*current, own);
    }
}

} // namespace

void watch_transactions(void (*on_capture)()) {
    capture_callback = on_capture;
    RegisterXactCallback(on_transaction_event, nullptr);
    RegisterSubXactCallback(on_subtransaction_event, nullptr);
}

OpenChanges& batch_for(ObjectId instance) {
    Transaction& open = transaction();
    if (open.last_used == nullptr || open.last_used->instance != instance || open.sealed) {
        open.last_used = &find_or_open(open, instance);
    }
    OpenChanges& batch = *open.last_used;
    const SubTransactionId subtransaction = GetCurrentSubTransactionId();
    if (subtransaction != TopSubTransactionId &&
        (batch.savepoints.empty() || batch.savepoints.back().subtransaction < subtransaction)) {
        batch.savepoints.push_back({subtransaction, batch.changes});
    }
    return batch;
}

// Until a first actor is set, nothing is noted: most transactions have none.
void note_actor(OpenChanges& batch, const char* actor) {
    const uint64 version = actor == nullptr ? settings::actor_version : 0;
    if (std::exchange(batch.actor_version, version) == version && actor == nullptr) {
        return;
    }
    const char* name = actor == nullptr ? settings::actor : actor;
    if (batch.actors.empty() && *name == '\0') {
        return;
    }
    const pg::InContext scope(TopTransactionContext);
    if (batch.actors.empty() && (batch.changes > 0 || batch.rows_seen > 0)) {
        batch.actors.note(0, "");
    }
    batch.actors.note(sequence_number + 1, name);
}

const OpenChanges* own_batch(ObjectId instance) {
    if (IsParallelWorker()) {
        const int64 key = clock::leaders_key();
        return key == 0 ? nullptr : pg::make<OpenChanges>(OpenChanges{{.instance = instance, .tx = key}});
    }
    if (current == nullptr || current->sealed) {
        return nullptr;
    }
    const auto found = current->batches.find(instance);
    return found != current->batches.end() && found->second->changes > 0 ? found->second : nullptr;
}

bool has_own_changes() {
    return current != nullptr && changed_tables(*current) > 0;
}

int32 last_sequence_number() {
    return sequence_number;
}

int32 next_sequence_number() {
    if (sequence_number == PG_INT32_MAX) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("a transaction can capture at most {} changes", PG_INT32_MAX));
    }
    return ++sequence_number;
}

void at_commit(ObjectId instance, CommitAction action, int64 argument) {
    Transaction& open = transaction();
    find_or_open(open, instance);
    open.actions.push_back({GetCurrentSubTransactionId(), instance, action, argument});
}

void suspend(ObjectId instance, bool suspended) {
    if (suspended != is_suspended(instance)) {
        transaction().suspensions.push_back({GetCurrentSubTransactionId(), instance, suspended});
    }
}

bool is_suspended(ObjectId instance) {
    bool suspended = false;
    for (std::size_t i = 0; current != nullptr && i < current->suspensions.size(); ++i) {
        suspended = current->suspensions[i].instance == instance ? current->suspensions[i].begins : suspended;
    }
    return suspended;
}

Lsn commit_now(const TransactionChanges& batch, const Author& author, std::optional<TimestampTz> commit_time) {
    const CommitWriter log;
    const Lsn lsn = clock::begin_commit();
    log.write(batch, lsn, commit_time.value_or(lsn), author);
    clock::end_commit();
    return lsn;
}

} // namespace cdc::capture
