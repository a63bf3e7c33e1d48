// The workers of all databases, each with a seat in shared memory that shows what it is doing and what it leaves
// undone. The registry's lock protects the seats too.
#pragma once

#include "control/schedule/schedule.hpp"
#include "worker/registry.hpp"

namespace cdc::worker {

enum class Role : uint8 {
    first,          // stays for as long as its database has objects
    extra,          // starts when work waits for the first, and leaves when it is idle
    launcher_alone, // the launcher's process as the first worker, since the server has no other slot
    launcher_lent,  // the launcher's process as an extra worker, for short work only, since the first has the last slot
};

// What those who send a database's notifications share: see announcer.hpp.
struct Announcing {
    int64 through;            // the LSN up to which every consumer has been told
    TimestampTz requested_at; // when the launcher last asked for a notifier
    pid_t notifier;
    bool has_consumers;
};

// An extra worker has its seat from when it is requested, and a first worker from when it runs.
struct Seat {
    Oid database; // InvalidOid if the seat is free
    pid_t worker;
    TimestampTz since;      // when `state` was entered; while running, when the transaction began, or 0 between two
    TimestampTz busy_since; // when it last slept or found nothing to write; 0 until its next transaction
    TimestampTz last_busy;  // when it last ended a stretch of work for which another worker was worth having
    TimestampTz short_work_from;   // when work that it knows of, and isn't doing, becomes due
    TimestampTz stop_requested_at; // when it was told to leave at once, or 0
    Announcing announcing;         // only in the seat of a first worker
    State state;
    Role role;
    bool has_long_work; // long work is waiting for a worker
    bool is_in_long_work;
    bool is_for_all_commits; // no other worker could apply a new change before this transaction ends
    bool is_overruled;       // its transaction is being cancelled for keeping short work waiting

    bool is_running() const { return state == State::running; }
    bool is_extra() const { return role == Role::extra || role == Role::launcher_lent; }
    bool has_worked_for(int64 span, TimestampTz now) const { return is_running() && since != 0 && now - since >= span; }
    bool is_long_at_work(TimestampTz now) const;
    bool is_busy(TimestampTz now) const;
};

// A worker that has been busy for less than this will soon get to whatever waits.
inline constexpr int64 noticeable_work = 100 * milliseconds;

// Finds or makes the seats, after attach_registry().
void attach_seats();

// All seats, the free ones too. Use them only while the registry is locked.
std::span<Seat> seats(const LockedRegistry& locked);

// Null if no seat is free.
Seat* take_seat(const LockedRegistry& locked, Oid database, Role role, State state, TimestampTz now);

// Null if the database has no first worker.
Seat* first_seat(const LockedRegistry& locked, Oid database);

// Copies of the seats in use: all, or those of one database.
Vector<Seat> copy_seats(Oid database = InvalidOid);

// A worker's own seat, and what it sees of the others from there.
class Crew final : public control::Colleagues {
public:
    explicit Crew(Seat& own) : own_(own) {}

    LongWork long_work() const override;
    bool exist() const override;
    void will_plan() override;
    void will_work(const Waiting& waiting, bool is_long) override;
    void will_be_busy() override;

    // When a job is next to be started, which is short work too.
    void expect_job(TimestampTz start) { next_job_ = start; }

    void begin_transaction(TimestampTz now);
    void end_transaction();
    void rest(TimestampTz now);

    bool is_stop_requested() const;
    bool take_overruling();

    // When any worker of the database was last busy for a noticeable time.
    TimestampTz last_busy(TimestampTz now) const;

private:
    Vector<Seat> colleagues() const;

    Seat& own_;
    TimestampTz next_job_ = DT_NOEND;
};

} // namespace cdc::worker
