#include "pg/storage.hpp"

#include "pg/relation.hpp"

extern "C" {
#include "access/skey.h"
#include "catalog/pg_am.h"
#include "catalog/pg_namespace.h"
#include "utils/fmgroids.h"
}

namespace cdc::pg {
namespace {

// Whether a table of Citus has a row with this value in the first column of one of its indexes.
bool citus_lists(const char* table, const char* index, AttrNumber column, RegProcedure equals, Datum value) {

    const Oid by = get_relname_relid(index, PG_CATALOG_NAMESPACE);
    const OpenRelation rows(get_relname_relid(table, PG_CATALOG_NAMESPACE), AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, column, BTEqualStrategyNumber, equals, value);
    SysScanDesc scan = systable_beginscan(rows, by, by != InvalidOid, SnapshotSelf, 1, &key);
    const bool found = systable_getnext(scan) != nullptr;
    systable_endscan(scan);
    return found;
}

// A shard's name ends in its number.
bool is_shard(Oid table) {
    const char* name = get_rel_name(table);
    const char* suffix = name == nullptr ? nullptr : std::strrchr(name, '_');
    const int64 number = suffix == nullptr ? 0 : std::strtoll(suffix + 1, nullptr, 10);
    return number > 0 &&
           citus_lists("pg_dist_shard", "pg_dist_shard_shardid_index", 2, F_INT8EQ, Int64GetDatum(number));
}

bool is_heap(Oid access_method) {
    return access_method == HEAP_TABLE_AM_OID ||
           GetSysCacheOid1(AMOID, Anum_pg_am_amhandler, ObjectIdGetDatum(access_method)) == F_HEAP_TABLEAM_HANDLER;
}

} // namespace

bool has_citus() {
    return get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE) != InvalidOid;
}

std::optional<Defect> citus_defect(Oid table) {
    if (!has_citus()) {
        return std::nullopt;
    }
    if (citus_lists("pg_dist_partition", "pg_dist_partition_logical_relid_index", 1, F_OIDEQ,
                    ObjectIdGetDatum(table)) ||
        is_shard(table)) {
        return Defect{"is managed by Citus", "Citus keeps its rows in shards. Make it a plain table with "
                                             "undistribute_table(), after dropping any foreign key "
                                             "between it and a reference table."};
    }
    return std::nullopt;
}

std::optional<Defect> storage_defect(Oid table) {
    if (get_rel_relkind(table) != RELKIND_RELATION) {
        return Defect{pg::relation_exists(table) ? "is not a plain table" : "does not exist", {}};
    }
    if (get_rel_persistence(table) == RELPERSISTENCE_UNLOGGED) {
        return Defect{"is unlogged", "A crash would empty it unseen. Use ALTER TABLE ... SET LOGGED."};
    }
    if (const Oid method = GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(table));
        method != InvalidOid && !is_heap(method)) {
        return Defect{"has another access method than heap", "Use ALTER TABLE ... SET ACCESS METHOD heap."};
    }
    return citus_defect(table);
}

void require_local_heap(Oid table) {
    if (const std::optional<Defect> defect = storage_defect(table)) {
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("pg_cdc cannot keep {}: it {}", display_name(table), defect->reason), {.hint = defect->hint});
    }
}

} // namespace cdc::pg
