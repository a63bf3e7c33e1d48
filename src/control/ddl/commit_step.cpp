#include "control/ddl/commit_step.hpp"

#include "catalog/relations.hpp"
#include "catalog/restore.hpp"
#include "catalog/version.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "control/ddl/succession.hpp"
#include "model/retype/new_key.hpp"
#include "pg/memory.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/following.hpp"
#include "store/ddl/key_change.hpp"
#include "store/ddl/takeover.hpp"
#include "store/health/replaced_source.hpp"

namespace cdc::control {
namespace {

void (*work_callback)() = nullptr;

bool can_settle() {
    return catalog::is_installed() && catalog::is_in_service() && catalog::version_conflict().empty();
}

void settle_key_of(const DdlNotes& notes, ObjectId id) {
    if (const std::optional<catalog::Instance> instance = id == 0 ? std::nullopt : store::followed_instance(id)) {
        const auto found = notes.had_primary.find(id);
        // In a followed schema, any primary key is better than the end of the history.
        const bool follows_primary =
            (found != notes.had_primary.end() && found->second) ||
            (store::is_followed_table(instance->source) && !store::key_for(*instance, instance->source, false));
        store::follow_or_end(id, [&] { store::settle_key(id, follows_primary); });
    }
}

void at_ddl_commit(const DdlNotes& notes) {
    const Moves moves = move_to_successors(notes);
    keep_former_names(notes, moves);
    Vector<Oid> uncaptured;
    bool has_sources = false;
    Set<Oid> tables = notes.tables;
    tables.insert(moves.released.begin(), moves.released.end());
    for (const Oid table : tables) {
        const ObjectId id = catalog::find_user(table, catalog::role::source);
        if (!moves.instances.contains(id)) {
            settle_key_of(notes, id);
        }
        if (catalog::instance_state(id).enabled) {
            has_sources = true;
        } else if (pg::relation_exists(table) && moves.left_behind.contains(table)) {
            store::note_until_altered(table, "its capture has moved to the table that took its name");
        } else if (pg::relation_exists(table)) {
            uncaptured.push_back(table);
        }
    }
    store::capture_followed_tables(uncaptured);
    // A comparison holds the horizon, so it comes last. cdc_enable_table may have made a move earlier.
    Set<ObjectId> moved = moves.instances;
    for (const VacatedName& left : notes.vacated) {
        moved.insert(left.instance);
    }
    std::ranges::for_each(moved, store::date_takeover);
    if (has_sources) {
        work_callback();
    }
}

// A server with assertions refuses to roll back a subtransaction whose parent is committing, so the step runs two
// levels down, and the level between never fails.
void run_while_committing(FunctionRef<void()> step) {
    ErrorData* error = nullptr;
    ErrorData* outer_error = pg::attempt([&] {
        if (ErrorData* cancel = pg::catch_error([&] { error = pg::attempt(step); })) {
            error = cancel;
        }
    });
    if (error != nullptr || outer_error != nullptr) {
        ReThrowError(error != nullptr ? error : outer_error);
    }
}

// This finishes what the transaction did before any SET TRANSACTION READ ONLY.
void before_commit() {
    if (!ddl_notes().tables.empty() || !ddl_notes().vacated.empty()) {
        const pg::InContext scope(TopTransactionContext);
        const bool is_read_only = std::exchange(XactReadOnly, false);
        // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a function that the step calls may run DDL
        const DdlNotes notes = ddl_notes();
        run_while_committing([&] {
            const pg::LatestSnapshot snapshot;
            if (can_settle()) {
                at_ddl_commit(notes);
            }
        });
        XactReadOnly = is_read_only;
    }
}

void on_ddl_transaction_event(XactEvent event, void* /*argument*/) {
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        pg::guard(before_commit);
    } else {
        forget_notes();
    }
}

void on_ddl_subtransaction_event(SubXactEvent event, SubTransactionId own, SubTransactionId /*parent*/,
                                 void* /*argument*/) {
    if (event == SUBXACT_EVENT_ABORT_SUB) {
        forget_notes_since(own);
    }
}

void let_models_follow(ObjectId instance, const Vector<int>& old_key) {
    model::follow_new_key(instance, old_key);
    recheck_dependents(instance);
}

} // namespace

void watch_ddl_commits(void (*on_work)()) {
    work_callback = on_work;
    store::listen_to_reshaping(let_models_follow);
    RegisterXactCallback(on_ddl_transaction_event, nullptr);
    RegisterSubXactCallback(on_ddl_subtransaction_event, nullptr);
}

void settle_before_enabling(Oid table, const std::optional<String>& instance_name) {
    if (!pg::relation_exists(table) || !pg::acts_for(pg::owner_of(table))) {
        return;
    }
    if (ddl_notes().tables.contains(table) && can_settle()) {
        move_to_successor(ddl_notes(), table, instance_name);
        settle_key_of(ddl_notes(), catalog::find_user(table, catalog::role::source));
    }
    store::finish_takeover(catalog::find_user(table, catalog::role::source));
}

} // namespace cdc::control
