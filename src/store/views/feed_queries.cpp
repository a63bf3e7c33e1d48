#include "store/views/feed_queries.hpp"

#include "core/mask.hpp"
#include "store/schema/constant_key.hpp"
#include "store/views/row_security.hpp"

namespace cdc::store {
namespace {

Sql full_mask_literal(const catalog::Instance& instance) {
    String digits = "\\x";
    for (const std::uint8_t byte : pg::bytes_of(full_mask(instance))) {
        digits += text("{:02x}", unsigned{byte});
    }
    return Sql(Literal{digits}) + "::bytea";
}

// A NULL bound counts as 0, since a planner that knows a bound to be NULL would drop the whole condition, the range
// check included. Unlike COALESCE, CASE passes a security barrier, so the scan reads only the range.
Sql in_range() {
    return R"(c."__$start_lsn" BETWEEN CASE WHEN $1 IS NULL THEN 0 ELSE $1 END AND CASE WHEN $2 IS NULL THEN 0 ELSE $2 END)";
}

} // namespace

Datum full_mask(const catalog::Instance& instance) {
    const auto count = static_cast<int>(instance.columns.size());
    const Datum full = pg::zeroed_bytea(mask::size_for(count));
    for (int ordinal = 1; ordinal <= count; ++ordinal) {
        mask::set(pg::bytes_of(full), ordinal);
    }
    return full;
}

// An update has two rows in the log. Conditions on the LSN, time or key reach the scan, since the window is partitioned
// by those columns.
Sql visible_log(const catalog::Instance& instance) {
    return sql(R"(
        (SELECT CASE WHEN NOT hdr__is_half THEN hdr__operation
                     ELSE translate(hdr__operation::text, 'Uu', CASE hdr__feed_operation WHEN 3 THEN 'Dd' ELSE 'Ii' END)::"char"
                END AS hdr__operation,
                CASE WHEN hdr__is_half THEN hdr__feed_operation - 2 ELSE hdr__feed_operation END AS hdr__feed_operation,
                CASE WHEN hdr__is_half THEN {full_mask} ELSE hdr__mask END AS hdr__mask,
                CASE WHEN hdr__is_half AND hdr__feed_operation = 3 THEN 'infinity' ELSE hdr__to_timestamp END AS hdr__to_timestamp,
                hdr__key_hash, hdr__lsn, hdr__seqval, hdr__from_timestamp, hdr__user, hdr__actor, {columns}
         FROM (SELECT *, hdr__feed_operation > 2 AND count(*) OVER (PARTITION BY {key}, hdr__lsn, hdr__from_timestamp, hdr__seqval) = 1 AS hdr__is_half
               FROM ({visible}) v) v))",
               {{"full_mask", full_mask_literal(instance)},
                {"columns", column_list(instance.all_names())},
                {"key", column_list(instance.key_names())},
                {"visible", visible_rows(instance, pg::name_of(instance.log_table), Shown::changes)}});
}

Sql feed_query(const catalog::Instance& instance, const Sql& log) {
    return sql(R"(
        SELECT hdr__lsn AS "__$start_lsn", NULL::bigint AS "__$end_lsn", hdr__seqval AS "__$seqval",
               hdr__feed_operation AS "__$operation", hdr__mask AS "__$update_mask", {columns}
        FROM {log} v WHERE hdr__lsn IS NOT NULL)",
               {{"columns", column_list(feed_names(instance))}, {"log", log}});
}

Sql all_changes_headers() {
    return R"("__$start_lsn" bigint, "__$seqval" bigint, "__$operation" int, "__$update_mask" bytea)";
}

Sql all_changes_query(const catalog::Instance& instance, const QualifiedName& feed) {
    return sql(R"(
        SELECT c."__$start_lsn", c."__$seqval", c."__$operation", c."__$update_mask", {columns}
        FROM {feed} c
        WHERE cdc.require_range({instance}, $1, $2, $3, ARRAY['all', 'all update old'])
          AND {in_range}
          AND (c."__$operation" <> 3 OR lower($3) = 'all update old')
        ORDER BY 1, 2, 3)",
               {{"columns", column_list(feed_names(instance), "c")},
                {"feed", feed},
                {"in_range", in_range()},
                {"instance", instance.id}});
}

Sql net_changes_headers() {
    return R"("__$start_lsn" bigint, "__$operation" int, "__$update_mask" bytea)";
}

// A key was there before the range unless its first change is an insert, and is there after it unless its last is a
// delete.
Sql net_changes_query(const catalog::Instance& instance, const QualifiedName& feed) {
    const Strings key = without_constant_key(instance.key_names());
    return sql(R"(
        SELECT n."__$start_lsn",
               CASE WHEN n."__$operation" = 1 THEN 1 WHEN lower($3) = 'all with merge' THEN 5
                    WHEN n."__$first" = 2 THEN 2 ELSE 4 END,
               CASE WHEN n."__$operation" <> 1 AND n."__$first" <> 2 THEN n."__$masks" END, {columns}
        FROM (SELECT c.*, first_value(c."__$operation") OVER key AS "__$first",
                     lead(c."__$operation") OVER key IS NULL AS "__$is_last",
                     cdc.mask_union(c."__$update_mask") FILTER (WHERE lower($3) = 'all with mask') OVER key AS "__$masks"
              FROM {feed} c
              WHERE {in_range} AND c."__$operation" <> 3
              WINDOW key AS ({by_key} ORDER BY c."__$start_lsn", c."__$seqval" ROWS UNBOUNDED PRECEDING)) n
        WHERE cdc.require_range({instance}, $1, $2, $3, ARRAY['all', 'all with mask', 'all with merge'])
          AND n."__$is_last" AND NOT (n."__$first" = 2 AND n."__$operation" = 1)
        ORDER BY n."__$start_lsn", n."__$seqval")",
               {{"columns", column_list(feed_names(instance), "n")},
                {"feed", feed},
                {"in_range", in_range()},
                {"by_key", key.empty() ? Sql() : "PARTITION BY " + column_list(key, "c")},
                {"instance", instance.id}});
}

} // namespace cdc::store
