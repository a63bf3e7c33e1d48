#include "worker/crew.hpp"

#include "catalog/settings.hpp"
#include "pg/memory.hpp"

namespace cdc::worker {
namespace {

struct Seats {
    std::size_t used;
    std::array<Seat, 288> all; // pg_cdc.max_workers is 256 at most
};

// Extra workers leave the other seats to first workers.
constexpr std::size_t most_seats_with_extras = 256;

Seats* shared_seats = nullptr;

} // namespace

bool Seat::is_long_at_work(TimestampTz now) const {
    return has_worked_for(is_in_long_work ? 0 : control::longest_short_work, now);
}

bool Seat::is_busy(TimestampTz now) const {
    return is_running() && busy_since != 0 && now - busy_since >= noticeable_work;
}

void attach_seats() {
    shared_seats = static_cast<Seats*>(pg::shared_memory("pg_cdc seats", sizeof(Seats)));
}

std::span<Seat> seats(const LockedRegistry& /*locked*/) {
    return {shared_seats->all.data(), shared_seats->used};
}

Seat* take_seat(const LockedRegistry& locked, Oid database, Role role, State state, TimestampTz now) {
    Seat taken{};
    taken.database = database;
    taken.since = now;
    taken.last_busy = now;
    taken.short_work_from = DT_NOEND;
    taken.state = state;
    taken.role = role;
    for (Seat& seat : seats(locked)) {
        if (seat.database == InvalidOid) {
            return &(seat = taken);
        }
    }
    const std::size_t most = taken.is_extra() ? most_seats_with_extras : shared_seats->all.size();
    return shared_seats->used < most ? &(shared_seats->all[shared_seats->used++] = taken) : nullptr;
}

Seat* first_seat(const LockedRegistry& locked, Oid database) {
    for (Seat& seat : seats(locked)) {
        if (seat.database == database && !seat.is_extra()) {
            return &seat;
        }
    }
    return nullptr;
}

Vector<Seat> copy_seats(Oid database) {
    Vector<Seat> copies;
    for (std::size_t i = 0; i < seats(LockedRegistry()).size(); ++i) {
        Seat seat{};
        {
            const LockedRegistry locked;
            seat = seats(locked)[i];
        }
        if (seat.database != InvalidOid && (database == InvalidOid || seat.database == database)) {
            copies.push_back(seat);
        }
    }
    return copies;
}

Vector<Seat> Crew::colleagues() const {
    Vector<Seat> others = copy_seats(MyDatabaseId);
    others.erase(
        std::remove_if(others.begin(), others.end(), [](const Seat& seat) { return seat.worker == MyProcPid; }),
        others.end());
    return others;
}

bool Crew::exist() const {
    return !colleagues().empty();
}

control::Colleagues::LongWork Crew::long_work() const {
    const TimestampTz now = GetCurrentTimestamp();
    const Vector<Seat> others = colleagues();
    const auto is_slow_to_come = [](const Seat& seat) {
        return seat.role == Role::launcher_lent && !seat.is_running();
    };
    if (std::any_of(others.begin(), others.end(), is_slow_to_come)) {
        return LongWork::forbidden;
    }
    const bool can_get_another = std::ssize(others) + 1 < settings::max_workers_per_database &&
                                 !LockedRegistry()->find(MyDatabaseId)->lacks_slot;
    const bool all_are_taken = !others.empty() && std::all_of(others.begin(), others.end(), [&](const Seat& seat) {
        return seat.is_long_at_work(now);
    });
    // The launcher's process cancels its own long work, so it only looks whether the chore has become short.
    if (own_.role == Role::launcher_lent) {
        return all_are_taken ? LongWork::if_nothing_waits : LongWork::forbidden;
    }
    return all_are_taken && !can_get_another ? LongWork::if_nothing_waits : LongWork::allowed;
}

// The plan will have whatever the other workers have left undone so far.
void Crew::will_plan() {
    const LockedRegistry locked;
    locked->find(MyDatabaseId)->has_new_work = false;
    for (Seat& seat : seats(locked)) {
        if (seat.database == MyDatabaseId) {
            seat.short_work_from = DT_NOEND;
            seat.has_long_work = false;
        }
    }
}

void Crew::will_work(const Waiting& waiting, bool is_long) {
    const LockedRegistry locked;
    own_.short_work_from = std::min(waiting.short_work_from, next_job_);
    own_.has_long_work = waiting.has_long_work;
    own_.is_in_long_work = is_long;
    own_.is_for_all_commits = waiting.is_for_all_commits;
}

// The seat shows now what it would show after a while, and the launcher looks at it without waiting for its next tick.
void Crew::will_be_busy() {
    const TimestampTz now = GetCurrentTimestamp();
    pid_t launcher = 0;
    {
        const LockedRegistry registry;
        own_.busy_since = std::min(own_.busy_since, now - noticeable_work);
        const bool leaves_work = own_.short_work_from <= now || own_.has_long_work || own_.announcing.has_consumers;
        launcher = leaves_work ? registry->launcher : 0;
    }
    set_latch_of(launcher);
}

void Crew::begin_transaction(TimestampTz now) {
    const LockedRegistry locked;
    own_.since = now;
    own_.busy_since = own_.busy_since == 0 ? now : own_.busy_since;
    own_.is_overruled = false;
}

void Crew::end_transaction() {
    const LockedRegistry locked;
    own_.since = 0;
    own_.is_in_long_work = false;
    own_.is_for_all_commits = false;
}

void Crew::rest(TimestampTz now) {
    const LockedRegistry locked;
    own_.last_busy = own_.busy_since != 0 && now - own_.busy_since >= noticeable_work ? now : own_.last_busy;
    own_.busy_since = 0;
    own_.short_work_from = DT_NOEND;
    own_.has_long_work = false;
}

bool Crew::is_stop_requested() const {
    const LockedRegistry locked;
    return own_.stop_requested_at != 0;
}

bool Crew::take_overruling() {
    const LockedRegistry locked;
    return std::exchange(own_.is_overruled, false);
}

TimestampTz Crew::last_busy(TimestampTz now) const {
    TimestampTz last = 0;
    for (const Seat& seat : copy_seats(MyDatabaseId)) {
        last = std::max(last, seat.is_busy(now) ? now : seat.last_busy);
    }
    return last;
}

} // namespace cdc::worker
