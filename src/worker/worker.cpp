#include "worker/worker.hpp"

#include "control/schedule/schedule.hpp"
#include "catalog/restore.hpp"
#include "catalog/settings.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "worker/dispatcher.hpp"
#include "worker/locks.hpp"
#include "worker/registry.hpp"
#include "worker/session.hpp"

extern "C" {
#include "access/twophase.h"
#include "pgstat.h"
#include "storage/ipc.h"
}

namespace cdc::worker {
namespace {

constexpr int64 longest_sleep = 1 * seconds;
constexpr int64 shortest_back_off = 250 * milliseconds;
constexpr int64 longest_back_off = 8 * seconds;

// While another database waits, an idle worker leaves after the shortest turn, and a busy one after the longest.
constexpr int64 shortest_turn = 250 * milliseconds;
constexpr int64 longest_turn = 5 * seconds;

// After this long, a launcher that is serving a database itself becomes the launcher again, to look for new databases
// and free slots.
constexpr int64 longest_fallback = 60 * seconds;

// This process's entry, which stays in place until release_slot().
Entry* own = nullptr;

template <class T>
T exchange_own(T Entry::*field, T value) {
    const LockedRegistry locked;
    return std::exchange(own->*field, value);
}

bool is_stop_requested() {
    const LockedRegistry locked;
    return own->stop_requested_at != 0;
}

// A database that was never seen in use and refuses connections isn't tried for ever.
void release_slot(int /*code*/, Datum /*argument*/) {
    const TimestampTz now = GetCurrentTimestamp();
    const LockedRegistry locked;
    if (own->state == State::connecting && own->status == DatabaseStatus::none) {
        own->status = DatabaseStatus::unused;
    }
    own->state = State::no_worker;
    own->since = now;
    own->worker = 0;
    own->stop_requested_at = 0;
}

// False if the launcher has given up waiting for this process.
bool claim_entry(Oid database) {
    const LockedRegistry registry;
    Entry* entry = registry->find(database);
    if (entry == nullptr || entry->state != State::requested) {
        return false;
    }
    entry->state = State::connecting;
    entry->worker = MyProcPid;
    entry->wake_requested = false;
    entry->gave_up_turn = false;
    own = entry;
    return true;
}

bool has_prepared_transactions() {
    return max_prepared_xacts > 0 &&
           !pg::query("SELECT 1 FROM pg_prepared_xacts WHERE database = current_database() LIMIT 1").empty();
}

class Worker {
public:
    explicit Worker(Supervision supervision) : supervision_(supervision) {}

    void run() {
        MemoryContext scratch = pg::create_context(CurrentMemoryContext);
        while (!leaving_) {
            MemoryContextSwitchTo(scratch);
            MemoryContextReset(scratch);
            if (ErrorData* error = pg::catch_error([&] { cycle(); })) {
                recover(error);
            }
        }
    }

private:
    void cycle() {
        leaving_ = must_leave();
        if (leaving_) {
            return;
        }
        sleep_for(std::min(next_step_ - GetCurrentTimestamp(), longest_sleep));
        if (!is_stop_requested()) {
            run_transaction();
        }
    }

    void run_transaction() {
        const pg::InContext restored(CurrentMemoryContext);
        SetCurrentStatementStartTimestamp();
        exchange_own(&Entry::since, GetCurrentStatementStartTimestamp());
        exchange_own(&Entry::wake_requested, false); // before the snapshot, so that no commit goes unnoticed
        StartTransactionCommand();
        pgstat_report_activity(STATE_RUNNING, "applying changes");
        PushActiveSnapshot(GetTransactionSnapshot());
        const DatabaseStatus status = work();
        PopActiveSnapshot();
        CommitTransactionCommand();
        exchange_own(&Entry::status, status);
        leaving_ = leaving_ || status != DatabaseStatus::in_use;
        back_off_ = shortest_back_off;
        become_idle();
    }

    DatabaseStatus work() {
        if (!catalog::is_installed()) {
            return DatabaseStatus::unused;
        }
        const Strings stored = database_settings();
        if (!settings_) {
            const pg::InContext lasting(TopMemoryContext);
            settings_.emplace(stored);
        }
        if (stored != *settings_) {
            leaving_ = true; // only a new process takes up changed settings
            return DatabaseStatus::in_use;
        }
        if (!settings::background || turn_background_off(stored)) {
            return DatabaseStatus::off;
        }
        // A worker that leaves for an update is followed by one that loads the library anew.
        return catalog::is_being_restored() || !catalog::version_conflict().empty() ? DatabaseStatus::unfinished
                                                                                    : step();
    }

    // A job begins when the transaction that starts it commits, so that transaction applies nothing.
    DatabaseStatus step() {
        const TimestampTz now = GetCurrentTimestamp();
        if (dispatcher_.is_due(now) && !std::exchange(has_dispatched_, true)) {
            dispatcher_.take_turn();
            next_step_ = now;
            return DatabaseStatus::in_use;
        }
        has_dispatched_ = false;
        const std::optional<TimestampTz> next = schedule_.step();
        if (!next && !Dispatcher::has_jobs()) {
            return has_prepared_transactions() ? DatabaseStatus::unfinished : DatabaseStatus::unused;
        }
        next_step_ = std::min(next.value_or(DT_NOEND), dispatcher_.next_turn());
        has_stepped_ = true;
        return DatabaseStatus::in_use;
    }

    static void become_idle() {
        exchange_own(&Entry::since, TimestampTz{0});
        pgstat_report_stat(false);
        pgstat_report_activity(STATE_IDLE, nullptr);
    }

    // A cancel is how the launcher and DDL ask the worker to release its locks. That is routine, so the cancel isn't
    // logged and doesn't lengthen the pause.
    void recover(ErrorData* error) {
        HOLD_INTERRUPTS();
        AbortOutOfAnyTransaction();
        const bool gave_way =
            error->sqlerrcode == ERRCODE_QUERY_CANCELED || error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
        error->elevel = gave_way ? DEBUG1 : WARNING;
        ThrowErrorData(error);
        next_step_ = GetCurrentTimestamp() + back_off_;
        back_off_ = gave_way ? back_off_ : std::min(2 * back_off_, longest_back_off);
        has_stepped_ = true;
        become_idle();
        RESUME_INTERRUPTS();
    }

    bool must_leave() const {
        const TimestampTz now = GetCurrentTimestamp();
        if (has_had_turn(now) && is_slot_wanted(now)) {
            exchange_own(&Entry::gave_up_turn, true);
            return true;
        }
        if (supervision_ == Supervision::by_itself) {
            return is_database_lock_wanted(MyDatabaseId) || now - started_ > longest_fallback;
        }
        return is_stop_requested();
    }

    // Taking the launcher's request keeps the other workers from leaving too.
    bool is_slot_wanted(TimestampTz now) const {
        if (supervision_ == Supervision::by_launcher) {
            return std::exchange(LockedRegistry()->slot_wanted, false);
        }
        const Vector<Entry> entries = copy_entries();
        return std::any_of(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.is_ready(now); });
    }

    bool has_had_turn(TimestampTz now) const {
        return has_stepped_ && now - started_ >= (next_step_ > now ? shortest_turn : longest_turn);
    }

    const Supervision supervision_;
    const TimestampTz started_ = GetCurrentTimestamp();
    control::Schedule schedule_;
    Dispatcher dispatcher_;
    bool has_dispatched_ = false;     // in the last transaction
    std::optional<Strings> settings_; // the database's settings when this process connected
    TimestampTz next_step_ = started_;
    int64 back_off_ = shortest_back_off;
    bool has_stepped_ = false;
    bool leaving_ = false;
};

} // namespace

void serve(Oid database, Supervision supervision) {
    if (!attach_registry() || !claim_entry(database)) {
        return;
    }
    before_shmem_exit(release_slot, 0);
    connect_to(database);
    MemoryContextSwitchTo(TopMemoryContext);
    auto* worker = pg::make<Worker>(supervision);
    exchange_own(&Entry::since, TimestampTz{0});
    exchange_own(&Entry::state, State::running);
    worker->run();
}

} // namespace cdc::worker

extern "C" PGDLLEXPORT void cdc_worker_main(Datum database) {
    cdc::pg::guard([database] {
        cdc::worker::handle_signals();
        cdc::worker::serve(DatumGetObjectId(database), cdc::worker::Supervision::by_launcher);
    });
}
