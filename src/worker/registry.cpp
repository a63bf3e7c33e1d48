#include "worker/registry.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "storage/lwlock.h"
}

namespace cdc::worker {
namespace {

// The least time between two workers of one database: the delay bounds how often processes are started.
constexpr int64 restart_delay = 1 * seconds;

// Nothing announces ALTER DATABASE SET or COMMIT PREPARED, and the launcher can read neither's catalog.
constexpr int64 restart_delay_when_off = 2 * seconds;
constexpr int64 restart_delay_when_unfinished = 5 * seconds;

// Shortages that are closer together than this are logged as one.
constexpr int64 between_shortages = 3600 * seconds;

Registry* registry = nullptr;

// A clock that was set back must not keep a database waiting.
bool has_waited(const Entry& entry, TimestampTz now, int64 span) {
    return now - entry.since >= span || entry.since - now > restart_delay;
}

void find_or_make_registry() {
    auto* found = static_cast<Registry*>(pg::shared_memory("pg_cdc workers", sizeof(Registry)));
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    if (!std::exchange(found->initialized, true)) {
        SpinLockInit(&found->mutex);
    }
    LWLockRelease(AddinShmemInitLock);
    registry = found;
}

} // namespace

bool Entry::is_ready(TimestampTz now) const {
    if (database == InvalidOid || state != State::no_worker) {
        return false;
    }
    if (wake_requested || status == DatabaseStatus::none || status == DatabaseStatus::in_use) {
        return has_waited(*this, now, restart_delay);
    }
    return status != DatabaseStatus::unused &&
           has_waited(*this, now,
                      status == DatabaseStatus::off ? restart_delay_when_off : restart_delay_when_unfinished);
}

bool Entry::is_removable(TimestampTz now) const {
    return state == State::no_worker && status == DatabaseStatus::unused && !wake_requested &&
           has_waited(*this, now, restart_delay);
}

Entry* Registry::find(Oid database) {
    for (Entry& entry : entries()) {
        if (entry.database == database) {
            return &entry;
        }
    }
    return nullptr;
}

Entry* Registry::find_or_add(Oid database) {
    Entry* entry = find(database);
    if (entry == nullptr) {
        entry = find(InvalidOid);
    }
    if (entry == nullptr && used < capacity) {
        entry = &slots[used++];
    }
    if (entry != nullptr) {
        entry->database = database;
    }
    return entry;
}

// A writer must not fail for want of a worker. All that the error leaves to undo is one lock.
bool attach_registry() {
    if (registry != nullptr) {
        return true;
    }
    const uint32 holdoffs = InterruptHoldoffCount;
    if (pg::catch_error([] { find_or_make_registry(); }) != nullptr) {
        InterruptHoldoffCount = holdoffs;
        if (LWLockHeldByMe(AddinShmemInitLock)) {
            HOLD_INTERRUPTS();
            LWLockRelease(AddinShmemInitLock);
        }
    }
    return registry != nullptr;
}

const volatile Registry& unlocked_registry() {
    return *registry;
}

LockedRegistry::LockedRegistry() {
    SpinLockAcquire(&registry->mutex);
}

LockedRegistry::~LockedRegistry() {
    SpinLockRelease(&registry->mutex);
}

Registry* LockedRegistry::operator->() const {
    return registry;
}

Vector<Entry> copy_entries() {
    Vector<Entry> copies;
    for (std::size_t i = 0; i < unlocked_registry().used; ++i) {
        const Entry entry = LockedRegistry()->slots[i];
        if (entry.database != InvalidOid) {
            copies.push_back(entry);
        }
    }
    return copies;
}

bool is_short_of_slots(TimestampTz now) {
    return std::abs(now - LockedRegistry()->last_shortage) < 1 * seconds;
}

void log_shortage(TimestampTz now) {
    const TimestampTz last = std::exchange(LockedRegistry()->last_shortage, now);
    if (now - last > between_shortages) {
        pg::report(LOG_SERVER_ONLY, ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "pg_cdc is waiting for a free worker slot",
                   {.detail = "Changes are still captured, and will be applied later.",
                    .hint = "Raise max_worker_processes, and restart the server."});
    }
}

} // namespace cdc::worker
