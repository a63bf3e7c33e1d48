#include "transform/keep/computed_rows.hpp"

#include "catalog/dependencies.hpp"
#include "model/base/cells.hpp"
#include "pg/memory.hpp"
#include "store/past/past_checks.hpp"
#include "store/time_travel/present.hpp"
#include "store/views/derived_views.hpp"
#include "transform/keep/multiples.hpp"
#include "transform/query/definition.hpp"
#include "store/read/derived_progress.hpp"

namespace cdc::transform {
namespace {

// The multiple of `every` whose result holds at an instant. For infinity, that is the one that holds now.
TimestampTz last_multiple(const ResolvedQuery& query, const Interval& every, TimestampTz instant) {
    return multiple_before(query, every, instant == DT_NOEND ? GetCurrentStatementStartTimestamp() : instant);
}

bool has_stored_types(const ResolvedQuery& query, const catalog::Instance& store) {
    return query.columns.size() == store.live_names().size() &&
           std::ranges::all_of(query.columns, [&](const pg::Column& column) {
               const catalog::StoredColumn* stored = store.find_column(column.name);
               return stored != nullptr && stored->type.type == column.type.base().type;
           });
}

// The vault has no live history.
void require_vault_applied(const ResolvedQuery& query, TimestampTz instant) {
    for (const Input* input : query.inputs) {
        const TimestampTz unapplied = input->object.is_model()
                                          ? store::first_unapplied_in_vault(input->object.id, GetActiveSnapshot())
                                          : DT_NOEND;
        if (unapplied != DT_NOEND && instant >= unapplied) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("{} is not applied that far either", input->object.display()));
        }
    }
}

// The last column counts the rows of each key.
Sql counted_rows(const ResolvedQuery& query, const Strings& names, TimestampTz instant) {
    const Sql key = join_each(query.key, [&](int i) { return Sql(Identifier{query.columns[i].name}); });
    return sql("SELECT {columns}, count(*) OVER ({partition}) FROM ({rows}) r",
               {{"columns", column_list(names)},
                {"partition", key.empty() ? Sql() : "PARTITION BY " + key},
                {"rows", query.live_rows_at(model::time_literal(instant))}});
}

void add_rows(const Sql& statement, int columns, const pg::ResultSet& result) {
    Vector<Datum> values(columns);
    Vector<bool> nulls(columns);
    pg::for_each_row(statement, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        if (row.get<int64>(columns) > 1) {
            pg::fail(ERRCODE_UNIQUE_VIOLATION, "the query gives two rows with one key");
        }
        for (int i = 0; i < columns; ++i) {
            values[i] = row.datum(i);
            nulls[i] = row.is_null(i);
        }
        result.add(values.data(), nulls.data());
    });
}

bool is_worth_retrying(const ErrorData& error) {
    const int category = ERRCODE_TO_CATEGORY(error.sqlerrcode);
    return category == ERRCODE_TRANSACTION_ROLLBACK || category == ERRCODE_INSUFFICIENT_RESOURCES ||
           error.sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
}

} // namespace

// An error of the query may quote a value of an input, so only the owner is told what it says.
void compute_rows(ObjectId store, TimestampTz instant, const pg::ResultSet& result) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const catalog::Instance instance = catalog::get_instance(store);
    store::require_right_to_compute(instance);
    const catalog::Object transform = catalog::get_object(catalog::transform_of(store));
    const Strings names = store::derived_columns(instance);
    Vector<Oid> types;
    for (const String& name : names) {
        types.push_back(instance.find_column(name)->type.type);
    }
    result.require_types(types);

    const Oid owner = catalog::owner_of(transform);
    const Definition definition = Definition::of(transform);
    std::optional<TimestampTz> later_start;
    bool has_changed = !definition.changed_view.empty();
    const auto compute = [&] {
        const pg::RunAs role(owner);
        const ResolvedQuery query = resolve(definition, transform.id);
        query.pin_settings(role.settings());
        const bool is_sampled = definition.every && instant != DT_NOBEGIN;
        const TimestampTz evaluated =
            is_sampled ? last_multiple(query, *definition.every, instant) : std::min(instant, END_TIMESTAMP - 1);
        has_changed |= !has_stored_types(query, instance);
        if (const TimestampTz start = query.history_from(); start != DT_NOEND && evaluated < start) {
            later_start = start;
        } else if (!has_changed) {
            require_vault_applied(query, evaluated);
            add_rows(counted_rows(query, names, evaluated), static_cast<int>(names.size()), result);
        }
    };
    ErrorData* error = pg::attempt([&] { store::run_in_present(compute); });
    if (error != nullptr && is_worth_retrying(*error)) {
        ReThrowError(error);
    }
    if (error != nullptr) {
        store::refuse_unapplied(store, pg::acts_for(owner)
                                           ? text("Its query cannot be computed there: {}.", error->message)
                                           : String("Its query cannot be computed there; its owner is told why."));
    }
    if (later_start) {
        store::refuse_instant(store, instant, *later_start);
    }
    if (has_changed) {
        store::refuse_unapplied(store, "The type of an input's column, or a view that it reads, has changed.");
    }
}

} // namespace cdc::transform
