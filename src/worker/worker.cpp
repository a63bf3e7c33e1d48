#include "worker/worker.hpp"

#include "control/schedule/schedule.hpp"
#include "catalog/restore.hpp"
#include "catalog/settings.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "worker/announcer.hpp"
#include "worker/dispatcher.hpp"
#include "worker/locks.hpp"
#include "worker/registry.hpp"
#include "worker/session.hpp"
#include "worker/supervision.hpp"

extern "C" {
#include "access/twophase.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "utils/timeout.h"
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

// How long an extra worker stays after the last time that any worker of its database was busy.
constexpr int64 longest_standby = 2 * seconds;

// The launcher's process goes on making workers give way while it is lent.
constexpr int64 longest_sleep_when_lent = 200 * milliseconds;

// These stay in place until release_slot(). Only a first worker has an entry of its own.
Entry* own_entry = nullptr;
Seat* own_seat = nullptr;

template <class T>
void set_own(T Entry::*field, T value) {
    const LockedRegistry locked;
    if (own_entry != nullptr) {
        own_entry->*field = value;
    }
}

// A notifier leaves with its worker.
void dismiss_notifier(int /*code*/, Datum /*argument*/) {
    pid_t notifier = 0;
    {
        const LockedRegistry locked;
        notifier = std::exchange(own_seat->announcing, {}).notifier;
    }
    set_latch_of(notifier);
}

// A database that was never seen in use and refuses connections isn't tried for ever.
void release_slot(int /*code*/, Datum /*argument*/) {
    const TimestampTz now = GetCurrentTimestamp();
    const LockedRegistry locked;
    if (own_seat != nullptr) {
        *own_seat = {};
    }
    if (own_entry == nullptr) {
        return;
    }
    if (own_entry->state == State::connecting && own_entry->status == DatabaseStatus::none) {
        own_entry->status = DatabaseStatus::unused;
    }
    own_entry->state = State::no_worker;
    own_entry->since = now;
    own_entry->worker = 0;
    own_entry->stop_requested_at = 0;
}

// These return false if the launcher has given up waiting for this process.
bool claim_entry(Oid database, Role role, TimestampTz now) {
    const LockedRegistry registry;
    Entry* entry = registry->find(database);
    if (entry == nullptr || entry->state != State::requested) {
        return false;
    }
    own_seat = take_seat(registry, database, role, State::connecting, now);
    if (own_seat == nullptr) {
        return false;
    }
    own_seat->worker = MyProcPid;
    entry->state = State::connecting;
    entry->worker = MyProcPid;
    entry->wake_requested = false;
    entry->gave_up_turn = false;
    own_entry = entry;
    return true;
}

bool claim_seat(Oid database, Role role) {
    const LockedRegistry locked;
    for (Seat& seat : seats(locked)) {
        if (seat.database == database && seat.role == role && seat.state == State::requested) {
            seat.state = State::connecting;
            seat.worker = MyProcPid;
            own_seat = &seat;
            return true;
        }
    }
    return false;
}

// The launcher of version 0.1.0 requests a stop in the database's entry, not in the worker's seat.
bool is_entry_stopped() {
    const LockedRegistry locked;
    return own_entry != nullptr && own_entry->stop_requested_at != 0;
}

bool has_prepared_transactions() {
    return max_prepared_xacts > 0 &&
           !pg::query("SELECT 1 FROM pg_prepared_xacts WHERE database = current_database() LIMIT 1").empty();
}

class Worker {
public:
    explicit Worker(Role role) : role_(role) {}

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
        const TimestampTz now = GetCurrentTimestamp();
        if (next_step_ > now) {
            crew_.rest(now);
        }
        pause_for(std::min(next_step_ - now, role_ == Role::launcher_lent ? longest_sleep_when_lent : longest_sleep));
        if (role_ == Role::launcher_lent) {
            make_workers_yield(GetCurrentTimestamp());
        }
        if (!is_stop_requested()) {
            run_transaction();
        }
    }

    // A commit's bell ends the sleep only for as long as it takes to notify the consumers.
    void pause_for(int64 span) {
        const TimestampTz end = GetCurrentTimestamp() + span;
        for (int64 left = span;;) {
            const bool has_reloaded = sleep_for(std::min(left, announcer_.next_turn() - GetCurrentTimestamp()));
            const bool has_failed = !announcer_.announce();
            left = end - GetCurrentTimestamp();
            if (left <= 0 || left > span || has_reloaded || has_failed || was_called() || !Announcer::is_on_duty()) {
                return forget_calls();
            }
        }
    }

    bool is_stop_requested() const { return crew_.is_stop_requested() || is_entry_stopped(); }

    void run_transaction() {
        const pg::InContext restored(CurrentMemoryContext);
        SetCurrentStatementStartTimestamp();
        crew_.begin_transaction(GetCurrentStatementStartTimestamp());
        set_own(&Entry::since, GetCurrentStatementStartTimestamp());
        set_own(&Entry::wake_requested, false); // before the snapshot, so that no commit goes unnoticed
        if (role_ == Role::launcher_lent) {
            enable_timeout_after(STATEMENT_TIMEOUT, control::longest_short_work / milliseconds);
        }
        StartTransactionCommand();
        pgstat_report_activity(STATE_RUNNING, "applying changes");
        PushActiveSnapshot(GetTransactionSnapshot());
        const DatabaseStatus status = work();
        PopActiveSnapshot();
        const bool has_written = TransactionIdIsValid(GetTopTransactionIdIfAny());
        CommitTransactionCommand();
        // With a short enough apply_interval, a worker that has nothing to do never sleeps.
        if (!has_written) {
            crew_.rest(GetCurrentTimestamp());
        }
        set_own(&Entry::status, status);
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
        announcer_.look_for_consumers();
        if (dispatcher_.is_due(now) && !std::exchange(has_dispatched_, true)) {
            dispatcher_.take_turn();
            crew_.expect_job(dispatcher_.next_start());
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

    void become_idle() {
        disable_timeout(STATEMENT_TIMEOUT, false);
        crew_.end_transaction();
        set_own(&Entry::since, TimestampTz{0});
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
        const TimestampTz now = GetCurrentTimestamp();
        const bool has_timed_out =
            role_ == Role::launcher_lent && now - GetCurrentStatementStartTimestamp() >= control::longest_short_work;
        const bool has_overrun = gave_way && (crew_.take_overruling() || has_timed_out);
        if (has_overrun) {
            schedule_.note_overrun();
        }
        next_step_ = has_overrun ? now : now + back_off_;
        back_off_ = gave_way ? back_off_ : std::min(2 * back_off_, longest_back_off);
        has_stepped_ = true;
        become_idle();
        RESUME_INTERRUPTS();
    }

    bool must_leave() const {
        const TimestampTz now = GetCurrentTimestamp();
        if (own_entry == nullptr) {
            return is_stop_requested() || !is_extra_wanted(now);
        }
        if (has_had_turn(now) && is_slot_wanted(now)) {
            set_own(&Entry::gave_up_turn, true);
            return true;
        }
        if (role_ == Role::launcher_alone) {
            return is_database_lock_wanted(MyDatabaseId) || now - started_ > longest_fallback;
        }
        return is_stop_requested();
    }

    // An extra worker makes room for other databases and for jobs as soon as it can.
    bool is_extra_wanted(TimestampTz now) const {
        const bool is_over_limit = std::ssize(copy_seats(MyDatabaseId)) > settings::max_workers_per_database;
        if (is_over_limit || is_short_of_slots(now) || LockedRegistry()->find(MyDatabaseId)->gave_up_turn) {
            return false;
        }
        if (role_ == Role::launcher_lent && (is_database_lock_wanted(MyDatabaseId) || is_slot_wanted(now))) {
            return false;
        }
        return next_step_ <= now || std::abs(now - crew_.last_busy(now)) < longest_standby;
    }

    // Taking the launcher's request keeps the other workers from leaving too.
    bool is_slot_wanted(TimestampTz now) const {
        if (role_ == Role::first) {
            return std::exchange(LockedRegistry()->slot_wanted, false);
        }
        const Vector<Entry> entries = copy_entries();
        return std::any_of(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.is_ready(now); });
    }

    bool has_had_turn(TimestampTz now) const {
        return has_stepped_ && now - started_ >= (next_step_ > now ? shortest_turn : longest_turn);
    }

    const Role role_;
    const TimestampTz started_ = GetCurrentTimestamp();
    Crew crew_{*own_seat};
    control::Schedule schedule_{crew_};
    Dispatcher dispatcher_{own_entry != nullptr};
    Announcer announcer_;
    bool has_dispatched_ = false;     // in the last transaction
    std::optional<Strings> settings_; // the database's settings when this process connected
    TimestampTz next_step_ = started_;
    int64 back_off_ = shortest_back_off;
    bool has_stepped_ = false;
    bool leaving_ = false;
};

} // namespace

void serve(Oid database, Role role) {
    if (!attach_registry()) {
        return;
    }
    attach_seats();
    const bool is_extra = role == Role::extra || role == Role::launcher_lent;
    if (!(is_extra ? claim_seat(database, role) : claim_entry(database, role, GetCurrentTimestamp()))) {
        return;
    }
    before_shmem_exit(release_slot, 0);
    before_shmem_exit(dismiss_notifier, 0);
    connect_to(database);
    MemoryContextSwitchTo(TopMemoryContext);
    auto* worker = pg::make<Worker>(role);
    set_own(&Entry::since, TimestampTz{0});
    set_own(&Entry::state, State::running);
    {
        const LockedRegistry locked;
        own_seat->since = 0;
        own_seat->state = State::running;
    }
    worker->run();
}

} // namespace cdc::worker

extern "C" PGDLLEXPORT void cdc_worker_main(Datum database) {
    cdc::pg::guard([database] {
        cdc::worker::handle_signals();
        cdc::worker::serve(DatumGetObjectId(database), cdc::worker::Role::first);
    });
}

extern "C" PGDLLEXPORT void cdc_extra_worker_main(Datum database) {
    cdc::pg::guard([database] {
        cdc::worker::handle_signals();
        cdc::worker::serve(DatumGetObjectId(database), cdc::worker::Role::extra);
    });
}
