// The launcher's process. What other processes ask of the launcher is in wake.cpp.
#include "catalog/settings.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "worker/job_process.hpp"
#include "worker/locks.hpp"
#include "worker/notifier.hpp"
#include "worker/registry.hpp"
#include "worker/supervision.hpp"
#include "worker/worker.hpp"

extern "C" {
#include "access/heapam.h"
#include "catalog/pg_database.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
}

namespace cdc::worker {
namespace {

constexpr int64 busy_tick = 100 * milliseconds;
constexpr int64 quiet_tick = 200 * milliseconds;
constexpr int64 idle_tick = 1 * seconds;

// A slot stays taken for a moment after its worker has left, and parallel queries borrow slots.
constexpr int64 lasting_starvation = 2 * seconds;

// What datconnlimit holds after an interrupted DROP DATABASE. Early minor versions have no name for this value.
constexpr int half_dropped = -2;

// The exit code that has the server start this process again.
constexpr int restart = 1;

// The databases that may have a worker.
Set<Oid> list_databases() {
    const pg::InContext restored(CurrentMemoryContext);
    Set<Oid> databases;
    StartTransactionCommand();
    Relation table = table_open(DatabaseRelationId, AccessShareLock);
    TableScanDesc scan = table_beginscan_catalog(table, 0, nullptr);
    while (HeapTuple row = heap_getnext(scan, ForwardScanDirection)) {
        const auto* database = reinterpret_cast<Form_pg_database>(GETSTRUCT(row));
        if (database->datallowconn && !database->datistemplate && database->datconnlimit != half_dropped) {
            databases.insert(database->oid);
        }
    }
    table_endscan(scan);
    table_close(table, AccessShareLock);
    CommitTransactionCommand();
    return databases;
}

// False if the registry is full.
bool ask_for_worker(Oid database) {
    const LockedRegistry registry;
    Entry* entry = registry->find_or_add(database);
    if (entry == nullptr) {
        return false;
    }
    entry->wake_requested = true;
    return true;
}

void set_state(Oid database, State from, State to, TimestampTz now) {
    const LockedRegistry registry;
    Entry* entry = registry->find(database);
    if (entry->state == from) {
        entry->state = to;
        entry->since = now;
    }
}

// Removes the entries of databases that are gone or have no use for a worker.
void forget_idle_entries(const Set<Oid>& databases, TimestampTz now) {
    for (const Entry& copy : copy_entries()) {
        const bool is_gone = !databases.contains(copy.database);
        const bool has_workers = !copy_seats(copy.database).empty();
        const LockedRegistry registry;
        Entry* entry = registry->find(copy.database);
        if (!has_workers && (entry->is_removable(now) || (is_gone && entry->state == State::no_worker))) {
            *entry = {};
        }
    }
}

void supervise(const Vector<Entry>& entries, const Set<Oid>& databases, TimestampTz now) {
    for (const Entry& entry : entries) {
        if (entry.state == State::requested && now - entry.since > longest_start) {
            set_state(entry.database, State::requested, State::no_worker, now);
        } else if (!databases.contains(entry.database) || is_database_lock_wanted(entry.database)) {
            stop_workers(entry.database, now);
        }
        end_blocking_jobs(entry.database);
    }
}

// Notes that there is neither a worker nor a slot for one. Returns whether the shortage has gone on for a while.
bool note_starvation(TimestampTz now) {
    const LockedRegistry registry;
    if (registry->starved_since == 0) {
        registry->starved_since = now;
    }
    return now - registry->starved_since >= lasting_starvation;
}

bool start_worker(Oid database, TimestampTz now) {
    const TimestampTz waiting_since = LockedRegistry()->find(database)->since;
    set_state(database, State::no_worker, State::requested, now);
    if (start_process(worker_process, ObjectIdGetDatum(database))) {
        LockedRegistry()->starved_since = 0;
        return true;
    }
    set_state(database, State::requested, State::no_worker, waiting_since);
    return false;
}

// A process connects only once, so it is the launcher's next start that serves the database.
[[noreturn]] void restart_as_worker(Oid database, TimestampTz now) {
    set_state(database, State::no_worker, State::requested, now);
    LockedRegistry()->fallback_database = database;
    proc_exit(restart);
}

// The databases that are due a worker, the one that has waited longest first.
Vector<Entry> ready_databases(const Vector<Entry>& entries, const Set<Oid>& databases, TimestampTz now) {
    Vector<Entry> ready;
    for (const Entry& entry : entries) {
        if (entry.is_ready(now) && databases.contains(entry.database) && !is_database_lock_wanted(entry.database)) {
            ready.push_back(entry);
        }
    }
    std::sort(ready.begin(), ready.end(), [](const Entry& a, const Entry& b) { return a.since < b.since; });
    return ready;
}

// Asks for one worker to leave when it can.
void set_slot_wanted(bool slot_wanted, const Vector<Entry>& entries) {
    LockedRegistry()->slot_wanted = slot_wanted;
    for (const Entry& entry : entries) {
        if (slot_wanted && entry.state == State::running && entry.since == 0) {
            set_latch_of(entry.worker);
        }
    }
}

void start_workers(const Vector<Entry>& entries, const Set<Oid>& databases, TimestampTz now) {
    auto workers = std::count_if(entries.begin(), entries.end(),
                                 [](const Entry& entry) { return entry.state != State::no_worker; });
    for (const Entry& entry : ready_databases(entries, databases, now)) {
        if (workers >= settings::max_workers) {
            return set_slot_wanted(true, entries);
        }
        if (start_worker(entry.database, now)) {
            ++workers;
            continue;
        }
        log_shortage(now);
        if (workers == 0 && note_starvation(now)) {
            restart_as_worker(entry.database, now);
        }
        return set_slot_wanted(true, entries);
    }
    set_slot_wanted(workers > settings::max_workers, entries);
}

class Launcher {
public:
    [[noreturn]] void run() {
        MemoryContext scratch = pg::create_context(CurrentMemoryContext);
        for (;;) {
            MemoryContextSwitchTo(scratch);
            MemoryContextReset(scratch);
            if (sleep_for(tick())) {
                probed_.clear();
                probed_before_ = InvalidOid;
            }
        }
    }

private:
    // Returns how long to sleep.
    int64 tick() {
        const Set<Oid> databases = list_databases();
        const TimestampTz now = GetCurrentTimestamp();
        forget_idle_entries(databases, now);
        probe_new_databases(databases);
        const Vector<Entry> entries = copy_entries();
        supervise(entries, databases, now);
        make_workers_yield(now);
        start_workers(entries, databases, now);
        for (const Entry& entry : entries) {
            if (entry.state == State::running && relieve_workers(entry, now) == Relief::needs_launcher) {
                proc_exit(restart);
            }
        }
        const Vector<Seat> seats = copy_seats();
        start_notifiers(seats, now);
        const bool is_busy =
            std::any_of(seats.begin(), seats.end(), [](const Seat& seat) { return seat.busy_since != 0; });
        return is_busy ? busy_tick : entries.empty() ? idle_tick : quiet_tick;
    }

    // Only a process that is connected to a database can tell whether it has the extension, so each database gets a
    // worker once.
    void probe_new_databases(const Set<Oid>& databases) {
        Set<Oid> probed;
        for (const Oid database : databases) {
            if (probed_.contains(database) || database <= probed_before_ || ask_for_worker(database)) {
                probed.insert(database);
            }
        }
        probed_.clear();
        probed_.insert(probed.begin(), probed.end());
        probed_before_ = InvalidOid;
        if (!databases.empty() && probed.size() == databases.size()) {
            LockedRegistry()->highest_probed = *databases.rbegin();
        }
    }

    Set<Oid> probed_;
    Oid probed_before_ = LockedRegistry()->highest_probed; // by an earlier launcher
};

void unregister_launcher(int /*code*/, Datum /*argument*/) {
    LockedRegistry()->launcher = 0;
}

// False if there is another launcher: after a crash, a backend can ask for a launcher before the old one is back.
bool register_launcher() {
    const LockedRegistry registry;
    if (registry->launcher != 0) {
        return false;
    }
    registry->launcher = MyProcPid;
    registry->has_launcher = true;
    return true;
}

void launch() {
    handle_signals();
    if (!attach_registry()) {
        pg::fail(ERRCODE_OUT_OF_MEMORY, "out of shared memory for the workers of pg_cdc");
    }
    attach_seats();
    if (!register_launcher()) {
        return;
    }
    before_shmem_exit(unregister_launcher, 0);
    const Oid database = std::exchange(LockedRegistry()->fallback_database, InvalidOid);
    if (database != InvalidOid) {
        serve(database, Role::launcher_alone);
        proc_exit(restart);
    }
    if (const Oid relieved = database_lent_to(); relieved != InvalidOid) {
        serve(relieved, Role::launcher_lent);
        proc_exit(restart);
    }
    BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
    MemoryContextSwitchTo(TopMemoryContext);
    pg::make<Launcher>()->run();
}

} // namespace
} // namespace cdc::worker

extern "C" PGDLLEXPORT void cdc_launcher_main(Datum /*argument*/) {
    cdc::pg::guard([] { cdc::worker::launch(); });
}
