#include "generated/ddl_locks.hpp"

#include <csignal>

#include "catalog/object.hpp"
#include "catalog/relations.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "catalog/instance.hpp"

extern "C" {
#include "postmaster/bgworker.h"
#include "storage/proc.h"
#include "storage/procarray.h"
}

namespace cdc::generated {
namespace {

constexpr long pause_microseconds = 2000;
constexpr int tries_between_nudges = 50;
constexpr int tries_before_nudge = 10;

// When to give up: after lock_timeout, or without one after two seconds.
TimestampTz lock_deadline() {
    return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LockTimeout > 0 ? LockTimeout : 2000);
}

// Cancels an autovacuum or a worker of pg_cdc that holds the lock. By itself, autovacuum yields only to a queued lock.
void make_background_holders_yield(const LOCKTAG& tag) {
    const LockData* locks = GetLockStatusData();
    for (const LockInstanceData& lock : std::span(locks->locks, locks->nelements)) {
        if (lock.pid == 0 || lock.pid == MyProcPid || std::memcmp(&lock.locktag, &tag, sizeof(tag)) != 0) {
            continue;
        }
        const char* type = GetBackgroundWorkerTypeByPid(lock.pid);
        const PGPROC* process = BackendPidGetProc(lock.pid);
        const int flags =
            process == nullptr ? 0 : process->statusFlags & (PROC_IS_AUTOVACUUM | PROC_VACUUM_FOR_WRAPAROUND);
        if (flags == PROC_IS_AUTOVACUUM || (type != nullptr && StringView(type) == "pg_cdc worker")) {
            kill(lock.pid, SIGINT);
        }
    }
}

void acquire(const LOCKTAG& tag, TimestampTz deadline, FunctionRef<bool()> try_lock, FunctionRef<String()> subject) {
    for (int attempt = 0; !try_lock(); ++attempt) {
        if (GetCurrentTimestamp() >= deadline) {
            pg::fail(ERRCODE_LOCK_NOT_AVAILABLE, text("pg_cdc must change {}, which is in use", subject()),
                     {.hint = "Try again when the transactions that use it have ended, or wait longer with a higher "
                              "lock_timeout."});
        }
        if (attempt % tries_between_nudges == tries_before_nudge) {
            make_background_holders_yield(tag);
        }
        CHECK_FOR_INTERRUPTS();
        pg_usleep(pause_microseconds);
    }
}

void lock_object(ObjectId object, TimestampTz deadline) {
    acquire(
        catalog::lock_tag(object), deadline, [&] { return catalog::try_lock_object(object); },
        [&] { return catalog::get_object(object).display(); });
}

void lock_relation(Oid relation, TimestampTz deadline) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
    acquire(
        tag, deadline, [&] { return ConditionalLockRelationOid(relation, AccessExclusiveLock); },
        [&] { return pg::display_name(relation); });
}

// Views first, as readers take them.
Vector<Oid> generated_relations(ObjectId object) {
    Vector<Oid> relations;
    for (const bool views : {true, false}) {
        for (const catalog::RelationUse& use : catalog::relations_of(object)) {
            if (use.is_generated() && (get_rel_relkind(use.relation) == RELKIND_VIEW) == views) {
                relations.push_back(use.relation);
            }
        }
    }
    return relations;
}

} // namespace

void lock_object_for_ddl(ObjectId object) {
    lock_object(object, lock_deadline());
}

void lock_relations_for_ddl(ObjectId object) {
    const TimestampTz deadline = lock_deadline();
    lock_object(object, deadline);
    catalog::require_own_version();
    for (const Oid relation : generated_relations(object)) {
        lock_relation(relation, deadline);
    }
}

// The source's writers use the change table, and the command will wait for those by itself.
void wait_for_readers(ObjectId object) {
    const TimestampTz deadline = lock_deadline();
    const Oid changes = catalog::find_relation(object, catalog::role::changes);
    pg::dry_run([&] { lock_object(object, deadline); });
    for (const Oid relation : generated_relations(object)) {
        if (relation != changes) {
            lock_relation(relation, deadline);
            UnlockRelationOid(relation, AccessExclusiveLock);
        }
    }
}

} // namespace cdc::generated
