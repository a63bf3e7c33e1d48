#include "store/undo/revert_steps.hpp"

#include "catalog/admin_log.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/method.hpp"
#include "store/undo/revert_check.hpp"
#include "store/undo/revert_write.hpp"
#include "store/views/grants.hpp"
#include "store/views/row_security.hpp"

namespace cdc::store::revert {
namespace {

using catalog::Instance;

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

// The caller may have no right on the store's own tables.
void read_erasures(const Instance& instance, TimestampTz instant, pg::RowStore& erasures) {
    if (erasures_table(instance) != InvalidOid) {
        const pg::RunAs owner(instance.owner());
        owner.settings().pin_formats();
        fill(erasures, erasures_after(instance, instant), {.see = pg::See::active});
    }
}

// The ordinals of the values that state `w` lacks, given its key's row `x` of those erasures.
Sql erased_in_state(const Instance& instance) {
    const auto ordinal_if_erased = [&](const catalog::StoredColumn* column) {
        return sql("CASE WHEN {ordinal} = ANY (x.hdr__ordinals) AND {looks_erased} THEN {ordinal} END",
                   {{"ordinal", column->ordinal}, {"looks_erased", looks_erased(instance, *column, "w")}});
    };
    return sql("CASE WHEN x.hdr__ordinals IS NOT NULL THEN pg_catalog.array_remove(ARRAY[{ordinals}]::int[], NULL) END",
               {{"ordinals", join_each(erased_columns(instance), ordinal_if_erased)}});
}

// Of the states of keys, keeps those that differ or that a row may have moved from or to.
Sql relevant_states(const Instance& instance, const Sql& states) {
    return sql(R"(
        SELECT w.hdr__is_there, w.hdr__is_wanted, w.hdr__there_matches, w.hdr__wanted_matches, w.hdr__expected, {values},
               {erased}
        FROM ({states}) w LEFT JOIN (SELECT DISTINCT true AS hdr__found, {key} FROM hdr__events) e ON {same_key}
        LEFT JOIN hdr__erasures x ON {has_erasures}
        WHERE (w.hdr__is_there OR w.hdr__is_wanted)
          AND (e.hdr__found OR ((w.hdr__there_matches OR w.hdr__wanted_matches)
                                AND (w.hdr__is_there <> w.hdr__is_wanted OR NOT pg_catalog.record_image_eq({row}, w.hdr__expected)))))",
               {{"values", stored_values(instance, instance.live_names(), "w")},
                {"states", states},
                {"erased", erased_in_state(instance)},
                {"has_erasures", pg::same_key(instance.key(), "x", "w")},
                {"key", column_list(instance.key_names())},
                {"same_key", pg::same_key(instance.key(), "e", "w")},
                {"row", image_of(instance, "w")}});
}

} // namespace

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

Strings columns_with_gap(const Instance& instance, FunctionRef<bool(const Gap&)> matters) {
    Strings names;
    for (const Gap& gap : gaps_of(instance.id)) {
        if (gap.ordinal != Gap::whole_table && !instance.columns[gap.ordinal - 1].dropped && matters(gap)) {
            names.push_back(instance.columns[gap.ordinal - 1].name);
        }
    }
    return names;
}

const Plan& add_plan(Plans& plans, const Instance& instance, TimestampTz instant, const Strings& unknown,
                     KeyEvents& events, const Sql& query, FunctionRef<void(const pg::RowStore& states)> check) {
    const pg::LocalSettings settings;
    settings.set("jit", "off"); // row stores have no statistics, so their joins look far costlier than they are
    pg::RowStore states(state_columns(instance));
    Vector<pg::Column> erasure_columns = stored_columns(instance, instance.key_names());
    erasure_columns.push_back({"hdr__ordinals", {INT4ARRAYOID}});
    pg::RowStore erasures(erasure_columns);
    read_erasures(instance, instant, erasures);
    pg::QueryOptions options = reading({{"hdr__events", &events.rows()}, {"hdr__erasures", &erasures}});
    options.see = pg::See::active; // as the events were read
    fill(states, relevant_states(instance, query), options);
    check(states);
    pg::RowStore moves(move_columns(instance));
    events.find_moves(states, moves);
    const Plan& plan = plans.add(instance, unknown, states, moves);
    if (const std::optional<String> key = events.row_without_origin(plan)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot {}: row ({})={} had another key then, which has been forgotten", plans.task,
                      join(instance.key_names()), *key),
                 {.hint = "Leave the row out with a filter, or choose an instant after its key changed."});
    }
    return plan;
}

int64 carry_out(const Plans& plans, bool dry_run, const char* call) {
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
    for (const Plan* plan : plans.tables) {
        if (!dry_run && plan->rows.size() > 0) {
            catalog::log_admin_call(call, catalog::get_object(plan->instance.id).name);
        }
    }
    return plans.size();
}

} // namespace cdc::store::revert
