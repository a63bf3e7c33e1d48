#include "store/health/verify.hpp"

#include "catalog/cursor.hpp"
#include "pg/role.hpp"
#include "store/load/compare.hpp"
#include "store/schema/key.hpp"
#include "store/views/view_queries.hpp"
#include "store/health/verify_changes.hpp"

namespace cdc::store {
namespace {

using Reporter = FunctionRef<void(const String&, const String&)>;

String problem_of(const catalog::Instance& instance, const Mismatch& mismatch) {
    if (mismatch.is_duplicate) {
        return "the source has this key more than once";
    }
    if (!mismatch.stored || !mismatch.actual) {
        return mismatch.actual ? "missing from the live view" : "missing from the source";
    }
    Strings different;
    for (const catalog::StoredColumn& column : instance.columns) {
        if (!capture::same_value(column, mismatch.stored, mismatch.actual)) {
            different.push_back(column.name);
        }
    }
    return text("differs from the source in {}", join(different));
}

void check_periods(const catalog::Instance& instance, Reporter report) {
    const Sql query = sql(R"(
        SELECT {key}, hdr__problem FROM (
            SELECT {key}, CASE
                WHEN hdr__to_timestamp <= hdr__from_timestamp THEN 'an empty period at ' || hdr__from_timestamp
                WHEN hdr__to_timestamp < lead(hdr__from_timestamp, 1, 'infinity') OVER key THEN 'a gap after ' || hdr__to_timestamp
                WHEN hdr__to_timestamp > lead(hdr__from_timestamp) OVER key THEN 'an overlap after ' || hdr__from_timestamp
                END AS hdr__problem
            FROM ({history}) history WINDOW key AS (PARTITION BY {key} ORDER BY hdr__from_timestamp)) periods
        WHERE hdr__problem IS NOT NULL)",
                          {{"key", column_list(instance.key_names())}, {"history", live_history_query(instance)}});
    pg::for_each_row(query, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        report(describe_key(instance, row), row.get<String>(static_cast<int>(instance.key_indexes().size())));
    });
}

} // namespace

void verify(const catalog::Instance& instance, Reporter report) {
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    const bool has_source = instance.enabled && instance.source != InvalidOid;
    if (has_source) {
        pg::lock_leaves(instance.source, AccessShareLock);
    }
    const pg::LatestSnapshot snapshot;
    catalog::require_cursor(instance.id, snapshot);
    if (has_source) {
        find_mismatches(instance, [&](const Mismatch& mismatch) {
            report(describe_key(instance, mismatch.actual ? mismatch.actual : mismatch.stored),
                   problem_of(instance, mismatch));
        });
    }
    if (instance.keeps_history()) {
        check_periods(instance, report);
        verify_changes(instance, report);
    }
}

} // namespace cdc::store
