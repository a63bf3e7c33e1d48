#include "worker/locks.hpp"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_database.h"
#include "storage/lock.h"
#include "utils/array.h"
}

namespace cdc::worker {
namespace {

using Locks = std::span<const LockInstanceData>;

// Whether `blocker` holds the lock that `waiter` waits for, or is ahead in its queue.
bool blocks(pid_t blocker, pid_t waiter) {
    ArrayType* blockers = DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(waiter)));
    const int count = ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers));
    return contains(std::span(reinterpret_cast<const int32*>(ARR_DATA_PTR(blockers)), count), blocker);
}

// Whoever waits for one of the extension's own locks wants the worker's result, and CREATE INDEX CONCURRENTLY,
// which waits for virtual transactions, holds up no one meanwhile.
bool is_application_lock(const LOCKTAG& tag) {
    switch (tag.locktag_type) {
    case LOCKTAG_RELATION:
    case LOCKTAG_TUPLE:
    case LOCKTAG_TRANSACTION:
        return true;
    case LOCKTAG_OBJECT:
        return tag.locktag_field2 < FirstNormalObjectId; // a schema, a type or a role
    default:
        return false;
    }
}

bool has_or_wants(Locks locks, pid_t process, const LOCKTAG& tag) {
    return std::any_of(locks.begin(), locks.end(), [&](const LockInstanceData& lock) {
        return lock.pid == process && std::memcmp(&lock.locktag, &tag, sizeof(tag)) == 0;
    });
}

// A deadlock over any kind of lock counts too: left to the server, the application might be its victim.
// Another worker doesn't count: it gives up by itself.
bool is_in_the_way(Locks locks, pid_t worker, const Vector<pid_t>& all_workers) {
    return std::any_of(locks.begin(), locks.end(), [&](const LockInstanceData& lock) {
        return lock.waitLockMode != NoLock && !contains(all_workers, lock.pid) &&
               has_or_wants(locks, worker, lock.locktag) && blocks(worker, lock.leaderPid) &&
               (is_application_lock(lock.locktag) || blocks(lock.leaderPid, worker));
    });
}

} // namespace

// Tries for the lock that a new connection takes.
bool is_database_lock_wanted(Oid database) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
    if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL) {
        return true;
    }
    LockRelease(&tag, RowExclusiveLock, true);
    return false;
}

Vector<pid_t> blocking_workers(const Vector<pid_t>& workers, const Vector<pid_t>& all_workers) {
    Vector<pid_t> found;
    if (workers.empty()) {
        return found;
    }
    const LockData* table = GetLockStatusData();
    for (const pid_t worker : workers) {
        if (is_in_the_way(Locks(table->locks, table->nelements), worker, all_workers)) {
            found.push_back(worker);
        }
    }
    return found;
}

} // namespace cdc::worker
