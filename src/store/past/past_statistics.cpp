#include "store/past/past_statistics.hpp"

#include "pg/error.hpp"
#include "store/past/relation_past.hpp"

extern "C" {
#include "catalog/pg_statistic.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"
}

namespace cdc::store {
namespace {

get_relation_stats_hook_type next_statistics = nullptr;

// A copy; null if the column has none. A number of values that is given as a share of the rows becomes a count, since
// the planner would apply the share to the rows that are left of the union after its conditions.
HeapTuple statistics_of(Oid table, const char* column) {
    HeapTuple row =
        SearchSysCacheCopy3(STATRELATTINH, ObjectIdGetDatum(table), Int16GetDatum(get_attnum(table, column)),
                            BoolGetDatum(get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE));
    if (row != nullptr) {
        float4& values = reinterpret_cast<Form_pg_statistic>(GETSTRUCT(row))->stadistinct;
        const float4 rows = pg::OpenRelation(table, AccessShareLock)->rd_rel->reltuples;
        values = values < 0 && rows > 0 ? -values * rows : values;
    }
    return row;
}

// acl_ok stays false, so only leakproof operators meet the values.
bool find_statistics(RangeTblEntry* subquery, AttrNumber number, VariableStatData* result) {
    const Oid table = linitial_oid(subquery->coltypes);
    const RelationPast& past = past_of(table);
    const char* name = get_rte_attribute_name(subquery, number);
    const catalog::StoredColumn* column = stored_column(table, name);
    if (column == nullptr) {
        return false;
    }
    result->statsTuple = statistics_of(table, name);
    if (result->statsTuple == nullptr) {
        result->statsTuple = statistics_of(past.instance->current_table, name);
    }
    result->freefunc = heap_freetuple;
    result->isunique = result->statsTuple == nullptr && column->key_position > 0 && past.instance->key().size() == 1;
    return true;
}

void offer_statistics() {
    next_statistics = get_relation_stats_hook;
    get_relation_stats_hook = [](PlannerInfo* root, RangeTblEntry* entry, AttrNumber number, VariableStatData* result) {
        if (entry->rtekind == RTE_SUBQUERY && entry->coltypes != NIL && number > 0) {
            return pg::guard([&] { return find_statistics(entry, number, result); });
        }
        return next_statistics != nullptr && next_statistics(root, entry, number, result);
    };
}

} // namespace

// The table is noted in a field that the server uses only for other kinds of entry.
void lend_statistics(RangeTblEntry* subquery, Oid table) {
    static bool is_offered = false;
    if (!std::exchange(is_offered, true)) {
        offer_statistics();
    }
    subquery->coltypes = lappend_oid(NIL, table);
}

} // namespace cdc::store
