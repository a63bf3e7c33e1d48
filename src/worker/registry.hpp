// The databases that have or want a worker, in shared memory. The launcher keeps nothing else that matters, so it
// can be restarted while its workers run.
#pragma once

#include "worker/process.hpp"

extern "C" {
#include "storage/spin.h"
}

namespace cdc::worker {

enum class State : uint8 {
    no_worker,  // the database has no worker
    requested,  // the server was asked for a worker
    connecting, // the process exists, but a cancel would end it
    running,
};

// What a database's first worker saw when it last looked.
enum class DatabaseStatus : uint8 {
    none,       // no worker has looked yet
    unused,     // no extension, or no objects
    off,        // pg_cdc.background is off
    unfinished, // a restore is under way, or a prepared transaction may bring the first object
    in_use,
};

// A database and its first worker, which stays for as long as the database has objects; crew.hpp has the others.
// Anyone adds an entry; only the launcher removes one, and only while its database has no worker.
struct Entry {
    Oid database;
    pid_t worker;
    TimestampTz since;             // when `state` was entered; while running, when the transaction began, or 0 if idle
    TimestampTz stop_requested_at; // when the worker was told to leave at once, or 0
    State state;
    DatabaseStatus status;
    bool wake_requested; // something has committed that no worker has looked at
    bool gave_up_turn;   // the database's last worker left to make room for another database's
    bool has_new_work;   // a change or a declaration has committed since a worker last planned
    bool lacks_slot;     // the server had no slot when the database last wanted another worker

    // Whether it is time to give this database a worker.
    bool is_ready(TimestampTz now) const;

    // Whether nothing is lost by removing the entry.
    bool is_removable(TimestampTz now) const;
};

// A launcher of version 0.1.0 shares the registry until it ends.
static_assert(sizeof(Entry) == 32);

struct Registry {
    static constexpr std::size_t capacity = 1024;

    slock_t mutex;
    bool initialized;
    bool has_launcher; // the server knows of a launcher, and restarts it when need be
    bool slot_wanted;  // a database waits for a worker to leave
    pid_t launcher;
    TimestampTz starved_since; // since when there has been neither a worker nor a slot for one, or 0
    TimestampTz last_attempt;  // when a backend last tried to start the launcher
    TimestampTz last_shortage; // when a shortage of slots was last due to be logged
    Oid highest_probed;        // where a restarted launcher takes up its search for new databases
    Oid fallback_database;     // the database that the launcher's process is to serve when it next starts
    std::size_t used;
    std::array<Entry, capacity> slots;

    std::span<Entry> entries() { return {slots.data(), used}; }
    Entry* find(Oid database);
    Entry* find_or_add(Oid database); // null if the registry is full
};

// Finds or makes the registry; nothing below works before that. False if the server is out of shared memory.
bool attach_registry();

// For reading one field whose staleness does no harm.
const volatile Registry& unlocked_registry();

// Holds the registry's spinlock: nothing in its scope may allocate, wait or raise.
class LockedRegistry {
public:
    LockedRegistry();
    ~LockedRegistry();
    LockedRegistry(const LockedRegistry&) = delete;
    LockedRegistry& operator=(const LockedRegistry&) = delete;

    Registry* operator->() const;
};

// Copies of the entries in use.
Vector<Entry> copy_entries();

// Whether a database's first worker or a job has just failed to get a slot.
bool is_short_of_slots(TimestampTz now);

// Logs that the server has no slot to give, once for each shortage.
void log_shortage(TimestampTz now);

} // namespace cdc::worker
