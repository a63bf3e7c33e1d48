#include "cube/definition/versions.hpp"

#include "pg/conversion.hpp"

namespace cdc::cube {
namespace {

Sql latest_start(const Dimension& dimension, const Sql& alias) {
    return column_of(alias, dimension.start_date) + " DESC NULLS LAST";
}

bool maps_to_latest(const Dimension& dimension, bool as_is) {
    return as_is && !dimension.start_date.empty();
}

} // namespace

Sql as_text(const Sql& value, Oid type) {
    return pg::is_built_in(type) ? value + "::text" : pg::cast_plainly(value, {type}, {TEXTOID});
}

Sql latest_first(const Dimension& dimension, const Sql& alias) {
    return "PARTITION BY " + column_list(dimension.business_key, alias) + " ORDER BY " + latest_start(dimension, alias);
}

Sql latest_versions(const Dimension& dimension) {
    if (dimension.start_date.empty()) {
        return pg::name_of(dimension.table);
    }
    return sql("(SELECT DISTINCT ON ({member}) {columns} FROM {table} ORDER BY {member}, {start})",
               {{"member", column_list(dimension.business_key)},
                {"columns", column_list(dimension.member_columns())},
                {"table", pg::name_of(dimension.table)},
                {"start", latest_start(dimension, {})}});
}

Sql counted_versions(const Dimension& dimension, bool as_is) {
    if (dimension.is_attribute) {
        return sql("(SELECT {key}, {key}[1] AS {value}) d",
                   {{"key", column_of("a", dimension.key)}, {"value", Identifier{dimension.business_key.front()}}});
    }
    const Sql table = pg::name_of(dimension.table);
    if (!maps_to_latest(dimension, as_is)) {
        return table + " d";
    }
    return sql(
        "(SELECT {key} AS key, first_value({key}) OVER ({latest_first}) AS latest FROM {table} d) v\n"
        "        JOIN {table} d ON {key} = v.latest",
        {{"key", column_of("d", dimension.key)}, {"latest_first", latest_first(dimension, "d")}, {"table", table}});
}

Sql counted_key(const Dimension& dimension, bool as_is) {
    return maps_to_latest(dimension, as_is) ? Sql("v.key") : column_of("d", dimension.key);
}

Sql member_text(const Dimension& dimension, const Sql& alias) {
    const Sql member = column_list(dimension.business_key, alias);
    if (!dimension.is_date && dimension.business_key.size() == 1) {
        return as_text(member, dimension.type_of(dimension.business_key.front()).type) + " COLLATE \"default\"";
    }
    return sql(dimension.is_date ? "to_char({member}::timestamp, 'YYYY-MM-DD')"
                                 : "CASE WHEN {key} <> 0 THEN ROW({member})::text END",
               {{"member", member}, {"key", column_of(alias, dimension.key)}});
}

Sql path_of(const Dimension& dimension, const Hierarchy& tree, const Sql& alias) {
    return sql("coalesce({path}, ARRAY[{member}]::{type})", {{"path", column_of(alias, tree.tree->path)},
                                                             {"member", column_list(dimension.business_key, alias)},
                                                             {"type", dimension.type_of(tree.tree->path).name()}});
}

Sql path_element_text(const Dimension& dimension, const Hierarchy& tree, const Sql& element) {
    return as_text(element, get_element_type(dimension.type_of(tree.tree->path).type));
}

Sql label_of(const Dimension& dimension, const Hierarchy* tree, const Sql& alias) {
    if (tree == nullptr && !dimension.label.empty()) {
        return sql("coalesce({label} COLLATE \"default\", {member})",
                   {{"label", as_text(column_of(alias, dimension.label), dimension.type_of(dimension.label).type)},
                    {"member", member_text(dimension, alias)}});
    }
    if (tree == nullptr || tree->levels.empty()) {
        return member_text(dimension, alias);
    }
    const Sql label = sql("(ARRAY[{levels}])[{depth}]", {{"levels", column_list(tree->levels, alias)},
                                                         {"depth", column_of(alias, tree->tree->depth)}});
    return "coalesce(" + as_text(label, dimension.type_of(tree->levels.front()).type) + ", " +
           member_text(dimension, alias) + ")";
}

Sql display_order(const Dimension& dimension, const Hierarchy* hierarchy, const Sql& alias) {
    Strings columns;
    if (hierarchy != nullptr) {
        columns = hierarchy->tree ? Strings{hierarchy->tree->tree_order} : hierarchy->levels;
    }
    columns.insert(columns.end(), dimension.business_key.begin(), dimension.business_key.end());
    return column_list(columns, alias);
}

Sql shows_in(const Dimension& dimension, const Hierarchy& tree, const Sql& alias) {
    return sql("({depth} IS NOT NULL OR coalesce({depths}) IS NULL)",
               {{"depth", column_of(alias, tree.tree->depth)}, {"depths", column_list(dimension.tree_depths, alias)}});
}

} // namespace cdc::cube
