#include "generated/new_objects.hpp"

#include "pg/compat.hpp"
#include "pg/memory.hpp"
#include "pg/relation.hpp"

extern "C" {
#include "access/genam.h"
#include "catalog/objectaddress.h"
#include "storage/proc.h"
#include "utils/fmgroids.h"
}

namespace cdc::generated {
namespace {

// A relation, or an object of a system catalog: the catalog and the OID.
using Address = std::pair<Oid, Oid>;

Map<Address, LOCKTAG> locked_objects() {
    Vector<std::pair<Address, LOCKTAG>> found;
    const LockData* table = GetLockStatusData();
    for (const LockInstanceData& lock : std::span(table->locks, table->nelements)) {
        const LOCKTAG& tag = lock.locktag;
        if (lock.pid == MyProcPid && tag.locktag_type == LOCKTAG_RELATION) {
            found.push_back({{RelationRelationId, tag.locktag_field2}, tag});
        } else if (lock.pid == MyProcPid && tag.locktag_type == LOCKTAG_OBJECT && tag.locktag_field4 == 0 &&
                   is_objectclass_supported(tag.locktag_field2)) {
            found.push_back({{tag.locktag_field2, tag.locktag_field3}, tag});
        }
    }
    pfree(table->locks);
    return {found.begin(), found.end()};
}

// The row of an older object can't be pruned while the transaction that has changed it runs.
bool is_new(const Address& object) {
    const auto [catalog, id] = object;
    if (id < FirstNormalObjectId) {
        return false;
    }
    const pg::OpenRelation table(catalog, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, get_object_attnum_oid(catalog), BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(id));
    SysScanDesc scan = systable_beginscan(table, get_object_oid_index(catalog), true, SnapshotAny, 1, &key);
    bool has_own_row = false;
    bool has_other_row = false;
    while (HeapTuple row = systable_getnext(scan)) {
        const TransactionId writer = HeapTupleHeaderGetXmin(row->t_data);
        (TransactionIdIsCurrentTransactionId(writer) ? has_own_row : has_other_row) = true;
    }
    systable_endscan(scan);
    return has_own_row && !has_other_row;
}

void release_all_modes(const LOCKTAG& tag) {
    for (LOCKMODE mode = AccessShareLock; mode <= AccessExclusiveLock; ++mode) {
        while (pg::compat::holds_lock(tag, mode) && LockRelease(&tag, mode, false)) {
        }
    }
}

} // namespace

// Only the resource owner that took a lock can release it, and in a subtransaction that is one and the same.
ErrorData* attempt_without_new_locks(FunctionRef<void()> body) {
    const Map<Address, LOCKTAG> before = locked_objects();
    return pg::attempt([&] {
        body();
        for (const auto& [object, tag] : locked_objects()) {
            if (!before.contains(object) && is_new(object)) {
                release_all_modes(tag);
            }
        }
    });
}

void as_one_of_many(FunctionRef<void()> step) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    if (ErrorData* error = attempt_without_new_locks(step)) {
        ReThrowError(error);
    }
}

} // namespace cdc::generated
