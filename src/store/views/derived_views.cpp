#include "store/views/derived_views.hpp"

namespace cdc::store {

Strings derived_columns(const catalog::Instance& instance) {
    if (!pg::relation_exists(instance.source)) {
        return instance.live_names();
    }
    Strings names;
    for (const pg::Column& column : pg::columns_of(instance.source)) {
        if (instance.find_column(column.name) != nullptr) {
            names.push_back(column.name);
        }
    }
    return names.size() == instance.live_names().size() ? names : instance.live_names();
}

Sql derived_history_query(const catalog::Instance& instance, const Sql& history) {
    return sql(R"(
        SELECT {columns}, hdr__from_timestamp AS valid_from, hdr__to_timestamp AS valid_to
        FROM ({history}) v WHERE NOT hdr__deleted)",
               {{"columns", column_list(derived_columns(instance))}, {"history", history}});
}

// A union can be joined by index lookups only if each branch can take the join's condition, as a subquery can and a
// function can't.
Sql computed_rows(const catalog::Instance& instance) {
    const auto declaration = [&](const String& name) { return instance.find_column(name)->column().declaration(); };
    return sql("(SELECT * FROM cdc.computed_rows({instance}, $1) c ({declarations}) OFFSET 0) c",
               {{"instance", instance.id}, {"declarations", join_each(derived_columns(instance), declaration)}});
}

// lifted_filter.hpp relies on this shape.
Sql derived_as_of_query(const catalog::Instance& instance, const QualifiedName& history) {
    return sql(R"(
        SELECT {columns} FROM (
            SELECT {columns}, valid_from, valid_to, true AS hdr__is_stored, true AS hdr__is_shown FROM {history}
            UNION ALL
            SELECT {columns}, timestamptz '-infinity', timestamptz 'infinity', false, true FROM {computed}) v,
            cdc.lift_history_filter() hdr__lifted
        WHERE hdr__is_stored = cdc.is_applied({instance}, $1)
          AND valid_from <= $1 AND valid_to > LEAST($1, timestamptz '290000-01-01 UTC'))",
               {{"columns", column_list(derived_columns(instance))},
                {"history", history},
                {"computed", computed_rows(instance)},
                {"instance", instance.id}});
}

} // namespace cdc::store
