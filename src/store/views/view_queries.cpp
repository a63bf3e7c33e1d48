#include "store/views/view_queries.hpp"

#include "catalog/object.hpp"
#include "store/schema/constant_key.hpp"
#include "store/schema/split_updates.hpp"
#include "store/schema/stored_versions.hpp"

extern "C" {
#include "commands/comment.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

constexpr std::array<std::pair<const char*, const char*>, 21> header_comments{{
    {"hdr__key_hash", "SHA-1 of the key's values as text, joined by a backspace"},
    {"hdr__operation", "L first load; I, U, D captured; i, u, d found by comparing"},
    {"hdr__from_timestamp", "Commit time"},
    {"hdr__to_timestamp", "Commit time of the key's next version or change, or infinity"},
    {"hdr__inserted_timestamp", "When the key first appeared"},
    {"hdr__modified_timestamp", "When the key last changed"},
    {"hdr__store", "CURRENT, PRIORS or CHANGES (unapplied)"},
    {"hdr__deleted", "This version is a delete, with the last values"},
    {"hdr__was_current_from_timestamp", "When apply made this version current"},
    {"hdr__was_current_to_timestamp", "When apply replaced this version"},
    {"hdr__change_identifier", "Unique; sorts in change order"},
    {"hdr__timestamp", "Commit time"},
    {"hdr__changed_columns", "What an update changed"},
    {"hdr__lsn", "The transaction; NULL for the reader's own uncommitted change"},
    {"hdr__user", "The transaction's login role"},
    {"hdr__actor", "The pg_cdc.actor that made the change"},
    {"__$start_lsn", "The transaction"},
    {"__$end_lsn", "Always NULL"},
    {"__$seqval", "The change's place in its transaction"},
    {"__$operation", "1 delete, 2 insert, 3 before an update, 4 after it"},
    {"__$update_mask", "A bit for each changed column; column 1 is the lowest bit of the last byte"},
}};

// The headers that the current, prior and pending tables share, and some of their other columns.
Sql version_columns(const Instance& instance, Oid table, const Strings& columns) {
    const auto header = [&](Header each) {
        const Sql name = Identifier{column_name(each)};
        return table == instance.pending_table ? name : stored_header(instance, table, each) + " AS " + name;
    };
    return join_each(current_headers(), header) + ", " + column_list(columns);
}

// Each of a union's branches is a bare SELECT, so that the planner can push conditions and joins into it.
Sql branch(const Instance& instance, Oid table, const Strings& columns, const Sql& rest) {
    return sql("SELECT {columns}, {rest} FROM {table}",
               {{"columns", version_columns(instance, table, columns)},
                {"rest", rest},
                {"table", table == instance.prior_table ? closed_versions(instance) : Sql(pg::name_of(table))}});
}

// `is_shown` is the view's condition on the branch's rows. The planner reduces cdc.stored_time() to 'infinity', and so
// loads the library in time for the planner hook of history_plan.hpp.
Sql current_branch(const Instance& instance, const Strings& columns, const Sql& is_shown = "true") {
    return branch(instance, instance.current_table, columns,
                  sql(R"(
        cdc.stored_time('infinity', '', 0) AS hdr__to_timestamp, NULL::timestamptz AS hdr__was_current_to_timestamp,
        text 'CURRENT' AS hdr__store, {is_shown} AS hdr__is_shown)",
                      {{"is_shown", is_shown}}));
}

Sql prior_branch(const Instance& instance, const Strings& columns) {
    return branch(instance, instance.prior_table, columns,
                  sql("hdr__to_timestamp, {replaced} AS hdr__was_current_to_timestamp, text 'PRIORS', true",
                      {{"replaced", stored_header(instance, instance.prior_table, Header::was_current_to)}}));
}

Sql pending_branch(const Instance& instance, const Strings& columns, const Sql& is_shown = "true") {
    return branch(instance, instance.pending_table, columns,
                  Sql("hdr__to_timestamp, hdr__was_current_to_timestamp, hdr__store, ") + is_shown);
}

Sql changed_columns(const Instance& instance) {
    return sql(R"(
        CASE WHEN v.hdr__operation = 'U' OR v.hdr__operation = 'u' THEN ARRAY(
            SELECT c.name FROM unnest(ARRAY[{names}]::text[]) WITH ORDINALITY c(name, ordinal)
            WHERE CASE WHEN c.ordinal <= 8 * length(v.hdr__mask) THEN
                get_bit(v.hdr__mask, 8 * (length(v.hdr__mask) - 1 - (c.ordinal - 1) / 8) + (c.ordinal - 1) % 8) = 1 END)
        END)",
               {{"names", join_each(instance.all_names(), [](const String& name) { return Sql(Literal{name}); })}});
}

Sql history_over(const Instance& instance, const Vector<Sql>& branches, const Sql& condition) {
    return sql(R"(
        SELECT hdr__key_hash, hdr__operation::text AS hdr__operation, hdr__from_timestamp, hdr__to_timestamp, hdr__store,
               hdr__operation = 'D' OR hdr__operation = 'd' AS hdr__deleted,
               hdr__was_current_from_timestamp, hdr__was_current_to_timestamp, {changed} AS hdr__changed_columns,
               hdr__lsn, hdr__user, hdr__actor, {columns}
        FROM ({branches}) v {condition})",
               {{"changed", changed_columns(instance)},
                {"columns", column_list(instance.all_names())},
                {"branches", join(branches, " UNION ALL ")},
                {"condition", condition}});
}

} // namespace

Sql current_query(const Instance& instance) {
    return sql(R"(
        SELECT hdr__key_hash, hdr__operation::text AS hdr__operation, hdr__from_timestamp, hdr__inserted_timestamp,
               hdr__from_timestamp AS hdr__modified_timestamp, hdr__lsn, hdr__user, hdr__actor, {columns}
        FROM (SELECT {stored} FROM {table}) v WHERE hdr__operation <> 'D' AND hdr__operation <> 'd')",
               {{"columns", column_list(instance.live_names())},
                {"stored", version_columns(instance, instance.current_table, instance.live_names())},
                {"table", pg::name_of(instance.current_table)}});
}

Sql live_query(const Instance& instance) {
    const Strings columns = instance.live_names();
    const Sql is_live = sql("cdc.is_live({instance}, ctid, hdr__operation)", {{"instance", instance.id}});
    return sql(R"(
        SELECT hdr__key_hash, hdr__operation::text AS hdr__operation, hdr__from_timestamp, hdr__inserted_timestamp,
               hdr__from_timestamp AS hdr__modified_timestamp, hdr__store, hdr__lsn, hdr__user, hdr__actor, {columns}
        FROM ({current} UNION ALL {pending}) v WHERE hdr__to_timestamp = 'infinity' AND hdr__is_shown)",
               {{"columns", column_list(columns)},
                {"current", current_branch(instance, columns, is_live)},
                {"pending", pending_branch(instance, columns, "hdr__operation <> 'D' AND hdr__operation <> 'd'")}});
}

Sql history_query(const Instance& instance) {
    const Strings columns = instance.all_names();
    return history_over(instance, {current_branch(instance, columns), prior_branch(instance, columns)}, {});
}

Sql live_history_query(const Instance& instance) {
    const Strings columns = instance.all_names();
    const Sql is_live = sql("cdc.is_live({instance}, ctid)", {{"instance", instance.id}});
    return history_over(instance,
                        {current_branch(instance, columns, is_live), prior_branch(instance, columns),
                         pending_branch(instance, columns)},
                        "WHERE hdr__is_shown");
}

// The delete of a split update has the insert's sequence number, so it sorts between that number and the one before.
// No delete sorts later than it did, and a reader who goes on after an identifier gets none of them twice.
Sql changes_query(const Instance& instance, const Sql& log) {
    const Sql place = catalog::get_object(instance.id).options.has(has_split_updates)
                          ? Sql("CASE hdr__feed_operation WHEN 1 THEN lpad((hdr__seqval - 1)::text, 10, '0') || '5' "
                                "ELSE lpad(hdr__seqval::text, 10, '0') END")
                          : Sql("lpad(hdr__seqval::text, 10, '0')");
    return sql(R"(
        SELECT hdr__key_hash, hdr__operation::text AS hdr__operation, hdr__from_timestamp, hdr__to_timestamp,
               lpad(hdr__lsn::text, 19, '0') || {place} AS hdr__change_identifier,
               hdr__from_timestamp AS hdr__timestamp, {changed} AS hdr__changed_columns,
               hdr__lsn, hdr__user, hdr__actor, {columns}
        FROM {log} v WHERE hdr__feed_operation <> 3 AND hdr__lsn IS NOT NULL)",
               {{"changed", changed_columns(instance)},
                {"columns", column_list(feed_names(instance))},
                {"log", log},
                {"place", place}});
}

void comment_on_headers(Oid view) {
    for (const auto& [name, comment] : header_comments) {
        if (const AttrNumber number = get_attnum(view, name); number != InvalidAttrNumber) {
            CreateComments(view, RelationRelationId, number, comment);
        }
    }
    CommandCounterIncrement();
}

} // namespace cdc::store
