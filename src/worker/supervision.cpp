#include "worker/supervision.hpp"

#include "catalog/settings.hpp"
#include "worker/locks.hpp"

namespace cdc::worker {
namespace {

// A shorter transaction ends before a cancel would help, and isn't worth reading the lock table for.
constexpr int64 long_transaction = 100 * milliseconds;

// How long a worker that was told to stop has before it is terminated. DROP DATABASE waits five seconds.
constexpr int64 exit_grace_period = 2 * seconds;

// Some work comes unannounced, as by COMMIT PREPARED, so a transaction that lasts this long gets a colleague anyway.
constexpr int64 longest_work_alone = 2 * seconds;

// Changes the seat that `seen` is a copy of, unless its worker has left. Returns what `change` does.
template <class Change>
bool change_seat(const Seat& seen, const Change& change) {
    const LockedRegistry locked;
    for (Seat& seat : seats(locked)) {
        if (seat.database == seen.database && seat.worker == seen.worker && seat.state == seen.state) {
            return change(seat);
        }
    }
    return false;
}

// Cancels the transaction that `seen` shows, unless it has ended meanwhile.
void cancel(const Seat& seen, bool overrules) {
    const bool is_same = change_seat(seen, [&](Seat& seat) {
        seat.is_overruled = seat.is_overruled || (overrules && seat.since == seen.since);
        return seat.since == seen.since;
    });
    if (is_same) {
        kill(seen.worker, SIGINT);
    }
}

void withdraw_request(const Seat& seen) {
    change_seat(seen, [](Seat& seat) {
        seat = {};
        return true;
    });
}

bool start_extra_worker(Oid database, TimestampTz now) {
    Seat requested{};
    {
        const LockedRegistry locked;
        const Seat* seat = take_seat(locked, database, Role::extra, State::requested, now);
        requested = seat == nullptr ? requested : *seat;
    }
    const bool has_seat = requested.database != InvalidOid;
    const bool has_started =
        has_seat && !is_short_of_slots(now) && start_process(extra_worker_process, ObjectIdGetDatum(database));
    if (has_seat && !has_started) {
        withdraw_request(requested);
    }
    LockedRegistry()->find(database)->lacks_slot = !has_started;
    return has_started;
}

// The launcher takes a second to come back as a worker. Work that has only just turned out long is cancelled, and waits
// for that second in place of the short work.
Relief lend_launcher(const Seat& only, TimestampTz now) {
    const Vector<Entry> entries = copy_entries();
    if (copy_seats().size() > 1 || is_short_of_slots(now) ||
        std::any_of(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.is_ready(now); })) {
        return Relief::settled;
    }
    take_seat(LockedRegistry(), only.database, Role::launcher_lent, State::requested, now);
    if (!only.has_worked_for(longest_work_alone, now)) {
        cancel(only, true);
    }
    return Relief::needs_launcher;
}

} // namespace

// A cancel lets a worker leave without a line in the log, but a user's function can swallow the cancel.
void stop_workers(Oid database, TimestampTz now) {
    for (const Seat& seen : copy_seats(database)) {
        TimestampTz requested_at = 0;
        const auto request_stop = [&](Seat& seat) {
            requested_at = seat.stop_requested_at = seat.stop_requested_at == 0 ? now : seat.stop_requested_at;
            return true;
        };
        if (seen.is_running() && change_seat(seen, request_stop)) {
            kill(seen.worker, now - requested_at > exit_grace_period ? SIGTERM : SIGINT);
        }
    }
}

void make_workers_yield(TimestampTz now) {
    const Vector<Seat> all = copy_seats();
    Vector<pid_t> running;
    Vector<pid_t> busy;
    for (const Seat& seat : all) {
        if (seat.is_running()) {
            running.push_back(seat.worker);
        } else if (seat.state == State::requested && std::abs(now - seat.since) > longest_start) {
            withdraw_request(seat);
        }
        if (seat.has_worked_for(long_transaction, now)) {
            busy.push_back(seat.worker);
        }
    }
    const Vector<pid_t> blocking = blocking_workers(busy, running);
    for (const Seat& seat : all) {
        if (contains(blocking, seat.worker)) {
            cancel(seat, false);
        }
    }
}

Relief relieve_workers(const Entry& entry, TimestampTz now) {
    const Vector<Seat> crew = copy_seats(entry.database);
    const auto any = [&](const auto& holds) { return std::any_of(crew.begin(), crew.end(), holds); };
    const auto all = [&](const auto& holds) { return std::all_of(crew.begin(), crew.end(), holds); };
    const auto is_busy = [&](const Seat& seat) { return seat.is_busy(now); };
    const auto is_long = [&](const Seat& seat) { return seat.has_worked_for(control::longest_short_work, now); };
    if (!any(is_busy) || any([](const Seat& seat) { return seat.stop_requested_at != 0; })) {
        return Relief::settled;
    }
    const bool short_work_is_left = any([&](const Seat& seat) { return is_busy(seat) && seat.short_work_from <= now; });
    const bool work_is_left = short_work_is_left || any([](const Seat& seat) { return seat.has_long_work; });
    if (!all(is_busy)) {
        for (const Seat& seat : crew) {
            if (work_is_left && seat.is_running() && seat.busy_since == 0) {
                set_latch_of(seat.worker);
            }
        }
        return Relief::settled;
    }
    const bool is_alone = crew.size() == 1;
    const bool may_grow = std::ssize(crew) < settings::max_workers_per_database;
    const bool wants_another =
        work_is_left || entry.has_new_work ||
        (is_alone && (crew.front().has_worked_for(longest_work_alone, now) || (entry.lacks_slot && all(is_long))));
    if ((may_grow && wants_another && start_extra_worker(entry.database, now)) || !all(is_long)) {
        return Relief::settled;
    }
    if (is_alone) {
        return may_grow && wants_another ? lend_launcher(crew.front(), now) : Relief::settled;
    }
    if (short_work_is_left || (entry.has_new_work && !any([](const Seat& seat) { return seat.is_for_all_commits; }))) {
        cancel(
            *std::max_element(crew.begin(), crew.end(), [](const Seat& a, const Seat& b) { return a.since < b.since; }),
            true);
    }
    return Relief::settled;
}

Oid database_lent_to() {
    for (const Seat& seat : copy_seats()) {
        if (seat.role == Role::launcher_lent && seat.state == State::requested) {
            return seat.database;
        }
    }
    return InvalidOid;
}

} // namespace cdc::worker
