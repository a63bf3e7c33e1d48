#include "store/health/verify_changes.hpp"

#include "catalog/cursor.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/key.hpp"
#include "store/schema/version.hpp"
#include "store/views/view_queries.hpp"
#include "store/schema/method.hpp"
#include "store/schema/marks.hpp"

namespace cdc::store {
namespace {

// An update of ignored columns overwrites a version, and a dropped column is NULL in later changes.
Strings compared_columns(const catalog::Instance& instance) {
    Strings names;
    for (const catalog::StoredColumn& column : instance.columns) {
        if (!column.dropped && !column.ignored) {
            names.push_back(column.name);
        }
    }
    return names;
}

// Each transaction's net effect on a key: the row that it replaced, and the row that it left.
Sql net_changes(const catalog::Instance& instance) {
    return sql(R"(
        SELECT DISTINCT ON ({key}, hdr__lsn) {key}, hdr__lsn, hdr__from_timestamp AS hdr__time,
               hdr__feed_operation <> {inserted} AS hdr__was_there, ROW({columns}) AS hdr__before,
               last_value(hdr__feed_operation) OVER tx <> {deleted} AS hdr__is_there,
               last_value(ROW({columns})) OVER tx AS hdr__after
        FROM {log} WHERE hdr__lsn >= $1 AND hdr__lsn <= $2
        WINDOW tx AS (PARTITION BY {key}, hdr__lsn ORDER BY hdr__seqval, hdr__feed_operation
                      ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
        ORDER BY {key}, hdr__lsn, hdr__seqval, hdr__feed_operation)",
               {{"key", column_list(instance.key_names())},
                {"columns", column_list(compared_columns(instance))},
                {"log", pg::name_of(instance.log_table)},
                {"inserted", feed_operation::inserted},
                {"deleted", feed_operation::deleted}});
}

// The change `c` that made a key's open version keeps the values that cdc_forget takes from the version before.
Sql is_blanked(const catalog::Instance& instance) {
    Sql any = "false";
    for (const catalog::StoredColumn* column : erased_columns(instance)) {
        any += " OR " + has_erasure(instance, *column, "c", "c.hdr__time");
    }
    return any;
}

// Each version with the one before it.
Sql paired_versions(const catalog::Instance& instance) {
    return sql(R"(
        SELECT {key}, hdr__lsn, hdr__from_timestamp, hdr__operation, hdr__deleted, ROW({columns}) AS hdr__row,
               lag(ROW({columns})) OVER key AS hdr__previous, lag(hdr__from_timestamp) OVER key AS hdr__previous_from,
               lag(hdr__deleted) OVER key AS hdr__previous_deleted
        FROM ({history}) h WINDOW key AS (PARTITION BY {key} ORDER BY hdr__from_timestamp))",
               {{"key", column_list(instance.key_names())},
                {"columns", column_list(compared_columns(instance))},
                {"history", history_query(instance)}});
}

} // namespace

// A change that replaced another row than the store had is no fault of the store's if a comparison has followed it: it
// was made while the table was stale. Rows that a remote table pulled before a column was added lack its values.
void verify_changes(const catalog::Instance& instance, FunctionRef<void(const String&, const String&)> report) {
    const catalog::Cursor cursor = catalog::require_cursor(instance.id, GetActiveSnapshot());
    const auto either = [](const String& name) {
        return sql("coalesce(c.{name}, v.{name})", {{"name", Identifier{name}}});
    };
    const Sql query = sql(R"(
        SELECT * FROM (
            SELECT {key}, CASE
                WHEN c.hdr__lsn IS NULL THEN 'no change made the version at ' || v.hdr__from_timestamp
                WHEN v.hdr__lsn IS NULL THEN CASE
                    WHEN c.hdr__lsn > $3 AND c.hdr__time > $4 AND (c.hdr__was_there <> c.hdr__is_there
                         OR c.hdr__is_there AND NOT record_image_eq(c.hdr__before, c.hdr__after))
                    THEN 'the change at ' || c.hdr__time || ' has no version' END
                WHEN v.hdr__deleted = c.hdr__is_there OR c.hdr__is_there AND NOT record_image_eq(v.hdr__row, c.hdr__after)
                THEN 'the version at ' || v.hdr__from_timestamp || ' differs from the change that made it'
                WHEN c.hdr__lsn > $3 AND c.hdr__was_there AND NOT v.hdr__previous_deleted
                     AND NOT record_image_eq(v.hdr__previous, c.hdr__before) AND NOT ({is_blanked})
                THEN 'the version at ' || v.hdr__previous_from || ' differs from the row that the next change replaced'
                END AS hdr__problem
            FROM ({changes}) c
            FULL JOIN (SELECT * FROM ({versions}) v WHERE hdr__lsn >= $1 AND hdr__operation <> 'L') v
                   ON {same_key} AND c.hdr__lsn = v.hdr__lsn) problems
        WHERE hdr__problem IS NOT NULL)",
                          {{"key", join_each(instance.key_names(), either)},
                           {"is_blanked", is_blanked(instance)},
                           {"changes", net_changes(instance)},
                           {"versions", paired_versions(instance)},
                           {"same_key", pg::same_key(instance.key(), "c", "v")}});
    const bool knows_old_rows = method_of(instance).can_compare() && !instance.deferrable_key;
    const Lsn exact_after =
        !knows_old_rows || catalog::is_stale(instance.id, GetActiveSnapshot()) ? last_lsn : cursor.compared_lsn;
    const TimestampTz has_versions_after = std::max(cursor.history_from, forgotten_through(instance.id));
    pg::for_each_row(query, {cursor.min_lsn, cursor.lsn, exact_after, pg::Timestamp{has_versions_after}},
                     {.see = pg::See::active}, [&](const pg::Row& row) {
                         report(describe_key(instance, row),
                                row.get<String>(static_cast<int>(instance.key_indexes().size())));
                     });
}

} // namespace cdc::store
