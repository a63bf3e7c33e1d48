#include "store/load/trigger_gap.hpp"

#include "store/schema/gaps.hpp"

namespace cdc::store {

void keep_trigger_gap(const catalog::Instance& instance) {
    if (!catalog::has_column("gaps", "object_id")) {
        return; // gaps begin with the update of the extension
    }
    // The pattern matches both reasons that trigger_defect() gives.
    for (const pg::Row& row : catalog::query(R"(
            SELECT since FROM cdc.stale_marks WHERE object_id = $1 AND reason LIKE 'a capture trigger was %'
            ORDER BY since LIMIT 1)",
                                             {instance.id})) {
        catalog::execute("INSERT INTO cdc.gaps VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                         {instance.id, Gap::whole_table, row.get<int64>(0)});
        CacheInvalidateRelcacheByRelid(instance.current_table); // time travel caches whether a table has gaps
    }
}

} // namespace cdc::store
