#include "store/undo/revert.hpp"

#include "pg/error.hpp"
#include "store/load/compare.hpp"
#include "generated/generate.hpp"
#include "store/read/change_scan.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/misfits.hpp"
#include "store/views/objects.hpp"
#include "store/views/grants.hpp"
#include "store/undo/revert_check.hpp"
#include "store/undo/revert_keys.hpp"
#include "store/undo/revert_write.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/source.hpp"
#include "store/schema/method.hpp"

extern "C" {
#include "parser/parser.h"
}

namespace cdc::store {
namespace revert {
namespace {

using catalog::Instance;

// Makes active what the next statement would see: the caller's own may miss an earlier call in the same query.
struct StatementSnapshot {
    StatementSnapshot() {
        CommandCounterIncrement();
        PushCopiedSnapshot(GetTransactionSnapshot());
        UpdateActiveSnapshotCommandId();
    }
    ~StatementSnapshot() { PopActiveSnapshot(); }
    StatementSnapshot(const StatementSnapshot&) = delete;
    StatementSnapshot& operator=(const StatementSnapshot&) = delete;
};

Instance writable_instance(const catalog::Object& table) {
    require_readable(table.id);
    Instance instance = catalog::get_instance(table.id);
    if (instance.source == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} has no source in this database to write to", table.display()),
                 {.hint = !method_of(instance).can_compare()
                              ? "Make the call in the database that has the source."
                              : "Copy the rows that you need from its history view into a new table."});
    }
    if (!instance.enabled) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is disabled", table.display()),
                 {.hint = "Call cdc_enable_table and cdc_apply first."});
    }
    require_whole_source(instance);
    return instance;
}

// Returns the error, if any, with nothing changed.
ErrorData* try_writing(const Plans& plans, bool dry_run, int64 (*write)(const Plans&)) {
    bool has_passed = false;
    ErrorData* error = pg::attempt([&] {
        const pg::Footprint footprint;
        require_as_planned(plans, footprint, write(plans));
        require_same_at_commit(plans, footprint, dry_run);
        has_passed = true;
        if (dry_run) {
            pg::fail(ERRCODE_TRANSACTION_ROLLBACK, "end of a dry run");
        }
    });
    return has_passed && dry_run ? nullptr : error;
}

bool is_conflict_in_plan(const Plans& plans, const ErrorData& error) {
    return (error.sqlerrcode == ERRCODE_UNIQUE_VIOLATION || error.sqlerrcode == ERRCODE_EXCLUSION_VIOLATION) &&
           error.schema_name != nullptr && error.table_name != nullptr && error.constraint_name != nullptr &&
           plans.find(get_relname_relid(error.table_name, get_namespace_oid(error.schema_name, true))) != nullptr;
}

// Within one statement, a row can meet a value that another is about to give up, and the cascade of one key can reach
// the rows that were put back under another.
bool order_may_help(const Plans& plans, const ErrorData& error) {
    const auto any = [&](auto test) { return std::any_of(plans.tables.begin(), plans.tables.end(), test); };
    const bool is_refusal = error.sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
                            ERRCODE_TO_CATEGORY(error.sqlerrcode) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION;
    return is_refusal && plans.size() > 1 && !any([](const Plan* plan) { return !plan->has_positions; }) &&
           (is_conflict_in_plan(plans, error) || any([](const Plan* plan) { return hands_keys_on(*plan); }));
}

int64 carry_out(const Plans& plans, bool dry_run) {
    ErrorData* error = plans.size() == 0 ? nullptr : try_writing(plans, dry_run, write_at_once);
    if (error != nullptr && order_may_help(plans, *error)) {
        error = try_writing(plans, dry_run, write_row_by_row);
    }
    if (error != nullptr && is_conflict_in_plan(plans, *error)) {
        pg::fail(error->sqlerrcode,
                 text("cannot {}: a row cannot take back its value under constraint \"{}\" while another row holds it",
                      plans.task, error->constraint_name),
                 {.detail = error->detail == nullptr ? "" : error->detail,
                  .hint = "If the rows have swapped values, add the constraint again as DEFERRABLE. Otherwise change "
                          "the other row first."});
    }
    if (error != nullptr) {
        ReThrowError(error);
    }
    return plans.size();
}

// The columns that have a gap for which `matters` holds.
Strings columns_with_gap(const Instance& instance, FunctionRef<bool(const Gap&)> matters) {
    Strings names;
    for (const Gap& gap : gaps_of(instance.id)) {
        if (gap.ordinal != Gap::whole_table && !instance.columns[gap.ordinal - 1].dropped && matters(gap)) {
            names.push_back(instance.columns[gap.ordinal - 1].name);
        }
    }
    return names;
}

// A trigger records true values from the beginning of a gap on, but a comparison takes its old values from the store.
Strings unknown_in_transaction(const Instance& instance, Lsn lsn) {
    return columns_with_gap(instance, [&](const Gap& gap) {
        if (lsn > gap.ended) {
            return false;
        }
        const capture::Range range{lsn - 1, lsn};
        if (capture::CommitScan commit(instance.id, range, GetActiveSnapshot());
            !commit.next() || commit.row().tx() < gap.began) {
            return true;
        }
        const capture::ChangeLayout layout(instance, pg::OpenRelation(instance.change_table, AccessShareLock));
        bool has_compared = false;
        scan_changes(instance, layout, {.snapshot = GetActiveSnapshot(), .range = range},
                     [&](TupleTableSlot* change, const Commit&) {
                         const char operation = pg::Row(change).get<char>(layout.operation);
                         has_compared |= operation != capture::operation::fired(operation);
                     });
        return has_compared;
    });
}

void require_captured_at(const Instance& instance, Lsn instant) {
    for (const Gap& gap : gaps_of(instance.id)) {
        if (gap.ordinal == Gap::whole_table && gap.began < instant && instant < gap.ended) {
            const auto time = [](Lsn lsn) { return pg::to_text(TIMESTAMPTZOID, TimestampTzGetDatum(lsn)); };
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("cannot restore {}: it was not captured at that time", pg::display_name(instance.source)),
                     {.hint = gap.ended == last_lsn ? text("Choose an instant up to {}.", time(gap.began))
                                                    : text("Choose an instant up to {}, or from {} on.",
                                                           time(gap.began), time(gap.ended))});
        }
    }
}

// Of the states of keys, keeps those that differ or that a row may have moved from or to.
Sql relevant_states(const Instance& instance, const Sql& states) {
    return sql(R"(
        SELECT w.hdr__is_there, w.hdr__is_wanted, w.hdr__there_matches, w.hdr__wanted_matches, w.hdr__expected, {values}
        FROM ({states}) w LEFT JOIN (SELECT DISTINCT true AS hdr__found, {key} FROM hdr__events) e ON {same_key}
        WHERE (w.hdr__is_there OR w.hdr__is_wanted)
          AND (e.hdr__found OR ((w.hdr__there_matches OR w.hdr__wanted_matches)
                                AND (w.hdr__is_there <> w.hdr__is_wanted OR NOT pg_catalog.record_image_eq({row}, w.hdr__expected)))))",
               {{"values", stored_values(instance, instance.live_names(), "w")},
                {"states", states},
                {"key", column_list(instance.key_names())},
                {"same_key", pg::same_key(instance.key(), "e", "w")},
                {"row", image_of(instance, "w")}});
}

// `check` sees the states that the plan is made from.
const Plan& add_plan(Plans& plans, const Instance& instance, const Strings& unknown, KeyEvents& events,
                     const Sql& query, FunctionRef<void(const pg::RowStore& states)> check) {
    const pg::LocalSettings settings;
    settings.set("jit", "off"); // row stores have no statistics, so their joins look far costlier than they are
    pg::RowStore states(state_columns(instance));
    pg::QueryOptions options = events.rows().as_table("hdr__events");
    options.see = pg::See::active; // as the events were read
    fill(states, relevant_states(instance, query), options);
    check(states);
    pg::RowStore moves(move_columns(instance));
    events.find_moves(states, moves);
    return plans.add(instance, unknown, states, moves);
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

QualifiedName feed_of(const Instance& instance) {
    const Oid feed = catalog::find_relation(instance.id, role::feed_view);
    if (feed == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("the change feed of {} has been dropped", pg::display_name(instance.source)),
                 {.hint = instance.keeps_history() ? "cdc_restore can put its rows back." : ""});
    }
    return pg::name_of(feed);
}

// A key goes back to what its first change replaced, from what its last change left. A value that is unknown in the
// latter is taken to be the source's.
Sql states_to_undo(const Instance& instance, const Strings& unknown, Lsn lsn) {
    const auto checked = [&](const String& name) {
        return sql(
            contains(unknown, name)
                ? R"(CASE WHEN c."__$operation" IN (2, 4) THEN coalesce({value}, s.{name}) ELSE {value} END AS {name})"
                : "{value} AS {name}",
            {{"value", checked_value(instance, *instance.find_column(name), "c")}, {"name", Identifier{name}}});
    };
    return sql(R"(
        SELECT DISTINCT ON ({key}) last_value(c."__$operation") OVER key <> 1 AS hdr__is_there,
               c."__$operation" <> 2 AS hdr__is_wanted, true AS hdr__there_matches, true AS hdr__wanted_matches,
               last_value({row}) OVER key AS hdr__expected, {columns}
        FROM (SELECT c."__$seqval", c."__$operation", {checked} FROM {feed} c {source} WHERE c."__$start_lsn" = {lsn}) c
        WINDOW key AS (PARTITION BY {key} ORDER BY c."__$seqval", c."__$operation" ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
        ORDER BY {key}, c."__$seqval", c."__$operation")",
               {{"key", column_list(instance.key_names(), "c")},
                {"columns", column_list(instance.live_names(), "c")},
                {"checked", join_each(instance.live_names(), checked)},
                {"row", image_of(instance, "c")},
                {"source", unknown.empty() ? Sql()
                                           : Sql("LEFT JOIN ") + pg::name_of(instance.source) + " s ON " +
                                                 pg::same_key(instance.key(), "s", "c")},
                {"feed", feed_of(instance)},
                {"lsn", lsn}});
}

// The updates that have filled a column's gap since a transaction are at or below this LSN.
Lsn gaps_filled_by(const Instance& instance, Lsn lsn) {
    for (const Gap& gap : gaps_of(instance.id)) {
        lsn = gap.ordinal == Gap::whole_table ? lsn : std::max(lsn, gap.ended);
    }
    return lsn;
}

// By the feed, and by the source itself, which shows what is uncommitted or was never captured. The source alone tells
// whether an update did more than fill a gap.
void require_unchanged(const Plans& plans, const Instance& instance, const pg::RowStore& states, Lsn lsn) {
    const Sql changed = sql(R"(
        SELECT ROW({key})::text FROM states w LEFT JOIN {source} s ON {in_source}
        LEFT JOIN (SELECT DISTINCT true AS hdr__found, {feed_key} FROM {feed} c
                   WHERE c."__$start_lsn" > {lsn} AND (c."__$operation" < 3 OR c."__$start_lsn" > {filled})) c ON {in_feed}
        WHERE c.hdr__found
           OR CASE WHEN w.hdr__is_there THEN NOT pg_catalog.record_image_eq({row}, w.hdr__expected) ELSE {in_source} END
        ORDER BY {key} LIMIT 1)",
                            {{"key", column_list(instance.key_names(), "w")},
                             {"source", pg::name_of(instance.source)},
                             {"in_source", pg::same_key(instance.key(), "s", "w")},
                             {"feed_key", column_list(instance.key_names(), "c")},
                             {"feed", feed_of(instance)},
                             {"lsn", lsn},
                             {"filled", gaps_filled_by(instance, lsn)},
                             {"in_feed", pg::same_key(instance.key(), "c", "w")},
                             {"row", image_of(instance, "s")}});
    for (const pg::Row& row : pg::query(changed, {}, states.as_table("states"))) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot {}: row ({})={} of {} has changed since", plans.task, join(instance.key_names()),
                      row.get<String>(0), pg::display_name(instance.source)),
                 {.hint = instance.keeps_history()
                              ? text("To put rows back all the same, call cdc_restore with a filter, as of "
                                     "cdc_map_lsn_to_time({}) - interval '1 microsecond'.",
                                     lsn)
                              : text("The transaction's old values are in {}.", pg::display_name(feed_of(instance)))});
    }
}

Vector<ObjectId> tables_changed_by(Lsn lsn) {
    Vector<ObjectId> tables;
    std::size_t expected = 0;
    for (capture::CommitScan commits(std::nullopt, {std::max(lsn, no_lsn) - 1, lsn}, GetActiveSnapshot());
         commits.next();) {
        if (commits.row().changes() > 0 && lsn > catalog::get_instance(commits.row().instance()).start_lsn) {
            tables.push_back(commits.row().instance());
            expected = std::max<std::size_t>(expected, commits.row().tables());
        }
    }
    if (tables.empty() || tables.size() < expected) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text(tables.empty() ? "no retained transaction has LSN {}"
                                     : "only some of the changes of transaction {} are retained",
                      lsn),
                 {.hint = "hdr__lsn in a table's changes view gives the transactions that can be undone; cdc_restore "
                          "reaches further back."});
    }
    return tables;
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
    revert::KeyEvents events(instance, {.after = request.as_of});
    const revert::Plan& plan = revert::add_plan(plans, instance, unknown, events, states, [](const pg::RowStore&) {});
    revert::check_deletes(plan, request.max_deleted);
    return revert::carry_out(plans, request.dry_run);
}

int64 undo_transaction(Lsn lsn, bool dry_run) {
    const revert::StatementSnapshot snapshot;
    revert::Plans plans(text("undo transaction {}", lsn));
    for (const ObjectId id : revert::tables_changed_by(lsn)) {
        const catalog::Instance instance = revert::writable_instance(catalog::get_object(id));
        revert::KeyEvents events(instance, {lsn - 1, lsn});
        const Strings unknown = revert::unknown_in_transaction(instance, lsn);
        revert::add_plan(plans, instance, unknown, events, revert::states_to_undo(instance, unknown, lsn),
                         [&](const pg::RowStore& states) { revert::require_unchanged(plans, instance, states, lsn); });
    }
    return revert::carry_out(plans, dry_run);
}

} // namespace cdc::store
