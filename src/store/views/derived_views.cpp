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

// Each branch is a bare SELECT, so that the planner can push conditions and joins into the first.
Sql stored_or_computed(const catalog::Instance& instance, const Sql& stored) {
    const Strings names = derived_columns(instance);
    const auto declaration = [&](const String& name) { return instance.find_column(name)->column().declaration(); };
    return sql(R"(
        SELECT {columns} FROM ({stored}) v WHERE cdc.is_applied({instance}, $1)
        UNION ALL
        SELECT {columns} FROM cdc.computed_rows({instance}, $1) v ({declarations})
        WHERE NOT cdc.is_applied({instance}, $1))",
               {{"columns", column_list(names)},
                {"stored", stored},
                {"instance", instance.id},
                {"declarations", join_each(names, declaration)}});
}

Sql derived_as_of_query(const catalog::Instance& instance, const QualifiedName& history) {
    return stored_or_computed(instance, sql(R"(
        SELECT * FROM {history} WHERE valid_from <= $1 AND valid_to > LEAST($1, timestamptz '290000-01-01 UTC'))",
                                            {{"history", history}}));
}

} // namespace cdc::store
