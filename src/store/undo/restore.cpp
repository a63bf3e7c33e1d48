// cdc_restore: the states that rows had at an instant.
#include "store/undo/revert.hpp"

#include "capture/commit_times.hpp"
#include "generated/generate.hpp"
#include "pg/error.hpp"
#include "pg/instants.hpp"
#include "store/load/compare.hpp"
#include "store/undo/revert_steps.hpp"
#include "store/views/objects.hpp"

extern "C" {
#include "parser/parser.h"
}

namespace cdc::store {
namespace revert {
namespace {

using catalog::Instance;

void require_captured_at(const Instance& instance, Lsn instant) {
    for (const Gap& gap : gaps_of(instance.id)) {
        if (gap.ordinal == Gap::whole_table && gap.began < instant && instant < gap.ended) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("cannot restore {}: it was not captured at that time", pg::display_name(instance.source)),
                     {.hint = gap.ended == last_lsn ? text("Choose an instant up to {}.", pg::instant_text(gap.began))
                                                    : text("Choose an instant up to {}, or from {} on.",
                                                           pg::instant_text(gap.began), pg::instant_text(gap.ended))});
        }
    }
}

// The filter runs as the caller, but must be one expression and no more.
Sql filter_condition(const std::optional<String>& filter) {
    if (!filter) {
        return "true";
    }
    const List* parsed = raw_parser(filter->c_str(), RAW_PARSE_PLPGSQL_EXPR);
    if (filter->empty() || list_length(parsed) != 1) {
        pg::fail(ERRCODE_SYNTAX_ERROR, "filter must be one condition");
    }
    return Sql("(") + Sql::trusted(*filter) + "\n)";
}

// A mistake in the filter is reported here, where the error need not quote the statement that the filter goes into.
void check_filter(const Instance& instance, const Sql& table, const Sql& filter) {
    const Sql trial = sql("SELECT FROM ({row}) {table} WHERE {filter}",
                          {{"row", generated::stub_query(catalog::find_relation(instance.id, role::as_of_type))},
                           {"table", table},
                           {"filter", filter}});
    if (const ErrorData* error = pg::try_out([&] { pg::execute("EXPLAIN " + trial); });
        error != nullptr && error->internalpos > 0) {
        const bool lacks_column = error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN;
        pg::fail(error->sqlerrcode, text("invalid filter: {}", error->message),
                 {.hint = lacks_column
                              ? text("The filter can read the captured columns: {}.", join(instance.live_names()))
                              : String(error->hint == nullptr ? "" : error->hint)});
    }
}

Oid as_of_function(const Instance& instance) {
    const Oid type = catalog::find_relation(instance.id, role::as_of_type);
    const Oid as_of = type == InvalidOid ? InvalidOid : generated::function_returning(type);
    if (as_of == InvalidOid || catalog::find_relation(instance.id, role::live_history_view) == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} keeps no history", pg::display_name(instance.source)),
                 {.hint = "cdc_undo can revert a retained transaction."});
    }
    return as_of;
}

Sql states_to_restore(const Instance& instance, const RestoreRequest& request) {
    const Oid as_of = as_of_function(instance);
    const Sql table = Identifier{pg::name_of(instance.source).name};
    const auto wanted = [&](const String& name) {
        return sql(instance.find_column(name)->key_position > 0 ? "coalesce(o.{name}, s.{name}) AS {name}" : "o.{name}",
                   {{"name", Identifier{name}}});
    };
    const Sql past = sql("{as_of}(cdc.lsn_time({instant})) {table}",
                         {{"as_of", QualifiedName{get_namespace_name(get_func_namespace(as_of)), get_func_name(as_of)}},
                          {"instant", Literal{text("{}", request.as_of)}},
                          {"table", table}});
    const Sql present = Sql(pg::name_of(instance.source)) + " " + table;
    const Sql filter = filter_condition(request.filter);
    if (request.filter) {
        check_filter(instance, table, filter);
    }
    // With a filter, only the keys that it finds are compared, and those that a row may have moved from or to.
    const Sql is_candidate = sql(request.filter ? "EXISTS (SELECT FROM hdr__keys WHERE {same_key})" : "true",
                                 {{"same_key", pg::same_key(instance.key(), "hdr__keys", table)}});
    return sql(R"(
        WITH hdr__keys AS MATERIALIZED (
            SELECT {key} FROM {past} WHERE {filter} UNION SELECT {key} FROM {present} WHERE {filter}
            UNION SELECT {key} FROM hdr__events),
        hdr__past AS {kept} (SELECT {columns}, {filter} IS TRUE AS hdr__matches FROM {past} WHERE {is_candidate})
        SELECT s.hdr__matches IS NOT NULL AS hdr__is_there, o.hdr__matches IS NOT NULL AS hdr__is_wanted,
               s.hdr__matches IS TRUE AS hdr__there_matches, o.hdr__matches IS TRUE AS hdr__wanted_matches,
               s.hdr__row AS hdr__expected, {wanted}
        FROM hdr__past o
        FULL JOIN (SELECT {key}, {row} AS hdr__row, {filter} IS TRUE AS hdr__matches FROM {present} WHERE {is_candidate}) s
        ON {same_key})",
               {{"wanted", join_each(instance.live_names(), wanted)},
                {"columns", column_list(instance.live_names())},
                {"key", column_list(instance.key_names())},
                {"row", image_of(instance, table)},
                {"filter", filter},
                {"past", past},
                {"present", present},
                {"kept", request.filter ? Sql("MATERIALIZED") : Sql()},
                {"is_candidate", is_candidate},
                {"same_key", pg::same_key(instance.key(), "o", "s")}});
}

void check_deletes(const Plan& plan, double max_deleted) {
    if (plan.deletes > 0 && max_deleted < 1) {
        const auto rows = pg::query(Sql("SELECT count(*) FROM ") + plan.source()).front().get<int64>(0);
        check_deleted_share(pg::display_name(plan.instance.source), plan.deletes, rows, max_deleted);
    }
}

} // namespace
} // namespace revert

int64 restore_table(const catalog::Object& table, const RestoreRequest& request) {
    const catalog::Instance instance = revert::writable_instance(table);
    const Sql states = revert::states_to_restore(instance, request);
    revert::require_captured_at(instance, request.as_of);
    const Strings unknown =
        revert::columns_with_gap(instance, [&](const Gap& gap) { return request.as_of < gap.ended; });
    const revert::StatementSnapshot snapshot;
    revert::Plans plans(text("restore {}", pg::display_name(instance.source)));
    revert::KeyEvents events(instance, {.after = capture::lsn_at(instance.id, request.as_of, GetActiveSnapshot())},
                             request.as_of);
    const revert::Plan& plan =
        revert::add_plan(plans, instance, request.as_of, unknown, events, states, [](const pg::RowStore&) {});
    revert::check_deletes(plan, request.max_deleted);
    return revert::carry_out(plans, request.dry_run, "cdc_restore");
}

} // namespace cdc::store
