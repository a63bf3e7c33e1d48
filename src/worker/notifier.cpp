#include "worker/notifier.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "worker/announcer.hpp"
#include "worker/session.hpp"

extern "C" {
#include "storage/ipc.h"
}

namespace cdc::worker {
namespace {

constexpr int64 between_requests = 1 * seconds;
constexpr int64 between_looks_at_worker = 200 * milliseconds;

// How long a notifier stays after its worker was last busy.
constexpr int64 longest_stay = 2 * seconds;

bool take_over(Oid database) {
    const LockedRegistry locked;
    Seat* first = first_seat(locked, database);
    if (first == nullptr || first->announcing.notifier != 0) {
        return false;
    }
    first->announcing.notifier = MyProcPid;
    return true;
}

void hand_back(int /*code*/, Datum database) {
    pid_t worker = 0;
    {
        const LockedRegistry locked;
        Seat* first = first_seat(locked, DatumGetObjectId(database));
        if (first != nullptr && first->announcing.notifier == MyProcPid) {
            first->announcing.notifier = 0;
            worker = first->worker;
        }
    }
    set_latch_of(worker);
}

// A notifier makes room for other databases and for jobs.
bool is_needed(TimestampTz now) {
    if (!Announcer::is_on_duty() || is_short_of_slots(now)) {
        return false;
    }
    const LockedRegistry locked;
    const Seat* first = first_seat(locked, MyDatabaseId);
    return first != nullptr && (first->is_busy(now) || std::abs(now - first->last_busy) < longest_stay);
}

void run_notifier(Oid database) {
    handle_signals();
    if (!attach_registry()) {
        return;
    }
    attach_seats();
    connect_to(database);
    before_shmem_exit(hand_back, ObjectIdGetDatum(database));
    if (!take_over(database)) {
        return;
    }
    MemoryContextSwitchTo(TopMemoryContext);
    auto* announcer = pg::make<Announcer>();
    while (is_needed(GetCurrentTimestamp())) {
        announcer->announce();
        sleep_for(std::min(between_looks_at_worker, announcer->next_turn() - GetCurrentTimestamp()));
    }
}

} // namespace

void start_notifiers(const Vector<Seat>& all, TimestampTz now) {
    for (const Seat& seen : all) {
        const Announcing& state = seen.announcing;
        if (!state.has_consumers || state.notifier != 0 || !seen.is_busy(now) || seen.stop_requested_at != 0 ||
            std::abs(now - state.requested_at) < between_requests || is_short_of_slots(now)) {
            continue;
        }
        start_process(notifier_process, ObjectIdGetDatum(seen.database));
        const LockedRegistry locked;
        if (Seat* first = first_seat(locked, seen.database)) {
            first->announcing.requested_at = now;
        }
    }
}

} // namespace cdc::worker

extern "C" PGDLLEXPORT void cdc_notifier_main(Datum database) {
    cdc::pg::guard([database] { cdc::worker::run_notifier(DatumGetObjectId(database)); });
}
