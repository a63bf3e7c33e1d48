#include "cube/query/display.hpp"

#include "cube/query/mapping.hpp"
#include "cube/definition/versions.hpp"
#include "pg/conversion.hpp"

namespace cdc::cube {
namespace {

Sql places_name(std::size_t axis) {
    return sql("places_{axis}", {{"axis", axis + 1}});
}

// A left join would do, since the answer drops rows without a value. But where the planner expects few cells, it would
// make that a nested loop, which reads every place for each cell. A full join can't be one.
Sql join_places(const Sql& places, const Sql& condition) {
    return "\nFULL JOIN " + places + " ON " + condition;
}

// What sorts a column's values, if they don't sort themselves: a tree's order, or a number that goes with a name.
Display sorted_by(Display display, const Dimension& dimension, std::size_t index, const Axis& axis, const Sql& order,
                  const Sql& condition) {
    const Sql places = places_name(index);
    display.expressions.push_back(
        sql(R"({places} AS (
    SELECT value, min(position) AS position
    FROM (SELECT {column} COLLATE "default" AS value, row_number() OVER (ORDER BY {order}) AS position
          FROM {table} d WHERE {condition}) d
    GROUP BY value))",
            {{"places", places},
             {"column", as_text(column_of("d", axis.column), dimension.type_of(axis.column).type)},
             {"order", order},
             {"table", pg::name_of(dimension.table)},
             {"condition", condition}}));
    display.join = join_places(places, places + ".value = " + display.member + " COLLATE \"default\"");
    display.order = places + ".position, " + display.value;
    return display;
}

Display display_column(const Dimension& dimension, std::size_t index, const Axis& axis) {
    const Sql value = column_of("c", value_coordinate(index));
    const Sql member = as_text(value, coordinate_type(dimension, axis.column));
    Display display{value, member, member, value};
    if (const Hierarchy* tree = axis.tree()) {
        return sorted_by(display, dimension, index, axis, display_order(dimension, tree, "d"),
                         column_of("d", tree->tree->depth) + " = " + axis.level);
    }
    if (dimension.is_date && (axis.column == "month_name" || axis.column == "day_name")) {
        const Sql number =
            sql("date_part({field}, {date})", {{"field", Literal{axis.column == "day_name" ? "isodow" : "month"}},
                                               {"date", column_list(dimension.business_key, "d")}});
        return sorted_by(display, dimension, index, axis, number, "true");
    }
    return display;
}

// A level's calculated members follow its values, which then are text too.
Display with_formulas(Display display, const ResolvedQuery& resolved, std::size_t index) {
    for (const LevelFormulas& level : resolved.uses[resolved.axes[index].dimension].levels) {
        if (level.axis == index) {
            Strings names;
            for (const std::size_t id : level.shown) {
                names.push_back(resolved.calculations.member(id).member);
            }
            const Sql calculated = column_of("c", member_coordinate(level.number));
            display.member = "coalesce(" + calculated + ", " + display.member + " COLLATE \"default\")";
            display.value = display.label = display.member;
            display.order = "array_position(" + array_of(names) + ", " + calculated + ") NULLS FIRST, " + display.order;
        }
    }
    return display;
}

Display display_levels(const Dimension& dimension, std::size_t index, const Hierarchy& hierarchy) {
    const Sql depth = column_of("c", value_coordinate(index));
    Vector<Sql> values;
    Vector<Sql> order;
    Sql labels;
    for (std::size_t level = 0; level < hierarchy.levels.size(); ++level) {
        values.push_back(column_of("c", level_coordinate(index, level)));
        order.push_back(depth + " > " + level + ", " + values.back());
        labels += sql(" WHEN {depth} THEN {value} COLLATE \"default\"",
                      {{"depth", level + 1},
                       {"value", as_text(values.back(), coordinate_type(dimension, hierarchy.levels[level]))}});
    }
    const Sql member = level_member(dimension, hierarchy, values, depth);
    return {member, member, "CASE " + depth + labels + " END", join(order)};
}

// Whether a version, or a member above it, is in a range of members.
Sql is_in_range(const Dimension& dimension, const Slice& slice, const Range& range) {
    if (slice.axis.tree() == nullptr) {
        return is_key_in(dimension, range);
    }
    return sql("EXISTS (SELECT FROM unnest({path}) p (member) WHERE {match})",
               {{"path", path_of(dimension, *slice.axis.tree(), "d")},
                {"match", matches("p.member", slice, dimension.type_of(dimension.business_key.front()).type)}});
}

// The latest version of each real member, with its place and the members above it.
Sql real_members(const ResolvedQuery& resolved, const Axis& axis, const Sql& name) {
    const Dimension& dimension = resolved.cube.dimensions[axis.dimension];
    const DimensionUse& use = resolved.uses[axis.dimension];
    const Hierarchy* main = dimension.hierarchies.empty() ? nullptr : &dimension.hierarchies.front();
    const auto path_in = [&](const Hierarchy* tree) {
        return tree == nullptr ? "ARRAY[" + member_text(dimension, "d") + "]"
                               : pg::cast_plainly(path_of(dimension, *tree, "d"), dimension.type_of(tree->tree->path),
                                                  {TEXTARRAYOID});
    };
    Sql more;
    if (!use.shown.empty()) {
        const Slice* slice = use.member_slice ? &use.slices[*use.member_slice] : nullptr;
        more = sql(",\n           {path} AS path, {is_sliced} AS is_sliced",
                   {{"path", path_in(axis.tree())},
                    {"is_sliced", slice == nullptr ? Sql("true")
                                  : slice->range   ? is_in_range(dimension, *slice, *slice->range)
                                                   : path_in(slice->axis.tree()) + " && " + array_of(slice->values)}});
    }
    return sql(R"({name} AS (
    SELECT {member} AS member, {label} AS label,
           row_number() OVER (ORDER BY {order}) AS position{more}
    FROM {versions} d))",
               {{"name", name},
                {"member", member_text(dimension, "d")},
                {"label", label_of(dimension, axis.tree(), "d")},
                {"order", display_order(dimension, axis.tree() == nullptr ? main : axis.tree(), "d")},
                {"more", more},
                {"versions", latest_versions(dimension)}});
}

// Rows of (member, anchor, rank, is_sliced). The anchor is the real member that it comes under, if there is one.
Sql calculated_members(const ResolvedQuery& resolved, const DimensionUse& use) {
    const Calculations& calculations = resolved.calculations;
    Vector<FormulaIds> lineages;
    for (const std::size_t id : use.shown) {
        lineages.push_back(calculations.lineage(id));
    }
    std::sort(lineages.begin(), lineages.end());
    Vector<Sql> rows;
    for (const FormulaIds& lineage : lineages) {
        const CalculatedMember& top = calculations.member(lineage.front());
        const bool is_sliced = !use.member_slice || std::any_of(lineage.begin(), lineage.end(), [&](std::size_t id) {
            return contains(use.slices[*use.member_slice].values, calculations.member(id).member);
        });
        rows.push_back(sql("({member}, {anchor}, {rank}, {is_sliced})",
                           {{"member", Literal{calculations.member(lineage.back()).member}},
                            {"anchor", Literal{top.parent.value_or(top.member)}},
                            {"rank", rows.size()},
                            {"is_sliced", is_sliced ? Sql("true") : Sql("false")}}));
    }
    return join(rows);
}

// A calculated member takes the place of the one that it overrides, or follows its parent's subtree, or comes last.
Sql all_members(const ResolvedQuery& resolved, const DimensionUse& use, const Sql& real, const Sql& name) {
    return sql(R"({name} AS (
    WITH calculated (member, anchor, rank, is_sliced) AS (VALUES {calculated})
    SELECT member, label, position, 0 AS anchor_position, -1 AS rank, is_sliced FROM {real}
    UNION ALL
    SELECT c.member, c.member, subtree.last, a.position, c.rank, c.is_sliced OR a.is_sliced
    FROM calculated c
    LEFT JOIN {real} a ON a.member = c.anchor
    LEFT JOIN (SELECT above, max(position) AS last FROM {real}, unnest(path) above
               WHERE above IN (SELECT anchor FROM calculated) GROUP BY above) subtree ON subtree.above = c.anchor
    WHERE NOT EXISTS (SELECT FROM {real} overridden WHERE overridden.member = c.member)))",
               {{"name", name}, {"calculated", calculated_members(resolved, use)}, {"real", real}});
}

Display display_members(const ResolvedQuery& resolved, std::size_t index, const Axis& axis) {
    const DimensionUse& use = resolved.uses[axis.dimension];
    const Sql member = column_of("c", member_coordinate(axis.dimension));
    const Sql places = places_name(index);
    const auto filled = [&](const char* pattern) { return sql(pattern, {{"places", places}, {"member", member}}); };
    Display display{member, member, filled("coalesce({places}.label, {member}, 'Unknown')"),
                    filled("{member} IS NULL, {places}.position")};
    display.join = join_places(places, filled("{places}.member = {member}"));
    if (use.shown.empty()) {
        display.expressions.push_back(real_members(resolved, axis, places));
    } else {
        const Sql real = sql("members_{axis}", {{"axis", index + 1}});
        display.expressions = {real_members(resolved, axis, real), all_members(resolved, use, real, places)};
        display.order += filled(", {places}.rank >= 0, {places}.anchor_position DESC, {places}.rank");
        display.condition =
            "(NOT " + column_of("c", operand_coordinate(axis.dimension)) + filled(" OR {places}.is_sliced)");
    }
    display.order += ", " + member;
    return display;
}

} // namespace

Display display_axis(const ResolvedQuery& resolved, std::size_t index) {
    const Axis& axis = resolved.axes[index];
    switch (axis.kind) {
    case Axis::Kind::members:
        return display_members(resolved, index, axis);
    case Axis::Kind::levels:
        return display_levels(resolved.cube.dimensions[axis.dimension], index, *axis.hierarchy);
    default:
        return with_formulas(display_column(resolved.cube.dimensions[axis.dimension], index, axis), resolved, index);
    }
}

} // namespace cdc::cube
