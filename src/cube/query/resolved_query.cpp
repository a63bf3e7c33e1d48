#include "cube/query/resolved_query.hpp"

#include "pg/error.hpp"

namespace cdc::cube {
namespace {

constexpr std::size_t max_axes = 32;

Axis column_axis(const Dimension& dimension, Axis axis) {
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        if (const auto level = std::find(hierarchy.levels.begin(), hierarchy.levels.end(), axis.column);
            hierarchy.tree && level != hierarchy.levels.end()) {
            axis.hierarchy = &hierarchy;
            axis.level = level - hierarchy.levels.begin() + 1;
        }
    }
    return axis;
}

Axis resolve_axis(const Cube& cube, const String& written) {
    const std::optional<Qualified> name = contains(cube.roles(), written) ? std::nullopt : cube.split(written);
    if (!name) {
        const std::size_t index = cube.dimension_called(written);
        return {written, index, Axis::Kind::members, cube.dimensions[index].main_tree(), true};
    }
    const Dimension& dimension = cube.dimensions[name->dimension];
    if (const Hierarchy* hierarchy = dimension.find_hierarchy(name->rest)) {
        return {written, name->dimension, hierarchy->tree ? Axis::Kind::members : Axis::Kind::levels, hierarchy};
    }
    Strings choices = dimension.axis_columns();
    if (const std::optional<std::size_t> column = find_name(choices, name->rest)) {
        return column_axis(dimension, {written, name->dimension, Axis::Kind::column, nullptr, false, choices[*column]});
    }
    for (const Hierarchy& hierarchy : dimension.hierarchies) {
        choices.push_back(hierarchy.name);
    }
    pg::fail(ERRCODE_UNDEFINED_COLUMN,
             text("dimension \"{}\" of {} has no hierarchy, level or attribute \"{}\"", dimension.role,
                  cube.object.display(), name->rest),
             {.hint = text("It has {}.", join(choices))});
}

void add_axis(ResolvedQuery& resolved, const String& written) {
    const Axis axis = resolve_axis(resolved.cube, written);
    DimensionUse& use = resolved.uses[axis.dimension];
    for (const std::size_t index : use.axes) {
        const Axis& other = resolved.axes[index];
        if (other.kind == axis.kind && other.column == axis.column &&
            (axis.kind == Axis::Kind::members || other.hierarchy == axis.hierarchy)) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("axes \"{}\" and \"{}\" have the same members", other.name, axis.name));
        }
    }
    if (axis.kind == Axis::Kind::members) {
        use.member_axis = resolved.axes.size();
    }
    use.axes.push_back(resolved.axes.size());
    resolved.axes.push_back(axis);
}

void add_slices(ResolvedQuery& resolved, const pg::Value& document) {
    const pg::QueryOptions constant{.see = pg::See::active, .keep_plan = true};
    const auto refuse = [] {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "slice must be a JSON object of values or lists of values",
                 {.hint = R"(Write it as '{"account": 47, "date.year": [2012, 2013]}'.)"});
    };
    if (pg::execute("SELECT WHERE jsonb_typeof($1) = 'object'", {document}, constant) == 0) {
        refuse();
    }
    for (const pg::Row& row : pg::query(R"(
            SELECT key, v.* FROM jsonb_each($1), LATERAL (
                SELECT array_agg(e #>> '{}') FILTER (WHERE e <> 'null'), bool_or(e = 'null'),
                       bool_or(jsonb_typeof(e) IN ('array', 'object'))
                FROM jsonb_array_elements(CASE jsonb_typeof(value) WHEN 'array' THEN value
                                          ELSE jsonb_build_array(value) END) e) v)",
                                        {document}, constant)) {
        if (row.get<bool>(3)) {
            refuse();
        }
        const Slice slice{resolve_axis(resolved.cube, row.get<String>(0)), row.get<Strings>(1), row.get<bool>(2)};
        DimensionUse& use = resolved.uses[slice.axis.dimension];
        if (slice.axis.kind == Axis::Kind::members && !use.member_slice) {
            use.member_slice = use.slices.size();
        }
        use.slices.push_back(slice);
    }
}

// Which calculated members lie below a sliced member is for the query to find out.
FormulaIds shown_members(const ResolvedQuery& resolved, int dimension) {
    const DimensionUse& use = resolved.uses[dimension];
    if (use.member_axis) {
        return resolved.calculations.of_dimension(dimension);
    }
    if (!use.member_slice) {
        return {};
    }
    const Slice& slice = use.slices[*use.member_slice];
    for (const String& value : slice.values) {
        if (const std::optional<std::size_t> id = resolved.calculations.find(dimension, value)) {
            if (slice.values.size() > 1 || slice.has_null) {
                pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                         text("calculated {} cannot be rolled up with other members",
                              resolved.calculations.member(*id).display()),
                         {.hint = "Slice on it alone, or make its dimension an axis too."});
            }
            return {*id};
        }
    }
    return {};
}

// Every measure, calculated ones last.
Strings measure_names(const Cube& cube, const Calculations& calculations) {
    Strings names;
    for (const Measure& measure : cube.measures) {
        names.push_back(measure.name);
    }
    for (const std::size_t id : calculations.of_dimension(Calculations::measures)) {
        if (!cube.stores_measure(calculations.member(id).member)) {
            names.push_back(calculations.member(id).member);
        }
    }
    return names;
}

Strings chosen_measures(const ResolvedQuery& resolved, const std::optional<Strings>& listed) {
    Strings known = measure_names(resolved.cube, resolved.calculations);
    if (!listed) {
        return known;
    }
    Strings chosen;
    for (const String& written : *listed) {
        const std::optional<std::size_t> index = find_name(known, written);
        if (!index) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN,
                     text("{} has no measure \"{}\"", resolved.cube.object.display(), written),
                     {.hint = text("Its measures are {}.", join(known))});
        }
        if (!contains(chosen, known[*index])) {
            chosen.push_back(known[*index]);
        }
    }
    if (chosen.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "measures must not be empty");
    }
    return chosen;
}

void plan_formulas(ResolvedQuery& resolved) {
    const Calculations& calculations = resolved.calculations;
    FormulaIds wanted;
    for (std::size_t i = 0; i < resolved.uses.size(); ++i) {
        DimensionUse& use = resolved.uses[i];
        use.shown = shown_members(resolved, static_cast<int>(i));
        wanted.insert(wanted.end(), use.shown.begin(), use.shown.end());
    }
    for (const String& name : resolved.measures) {
        if (const std::optional<std::size_t> id = calculations.find(Calculations::measures, name)) {
            wanted.push_back(*id);
        }
    }
    resolved.steps = calculations.steps(wanted);
    FormulaIds of_measures;
    for (const FormulaIds& step : resolved.steps) {
        const int dimension = calculations.dimension(step.front());
        FormulaIds& solved = dimension == Calculations::measures ? of_measures : resolved.uses[dimension].solved;
        solved.insert(solved.end(), step.begin(), step.end());
    }
    const Strings operands = calculations.operands(of_measures);
    for (const Measure& measure : resolved.cube.measures) {
        if (contains(resolved.measures, measure.name) || contains(operands, measure.name)) {
            resolved.stored_measures.push_back(measure);
        }
    }
    // A constant is shown for the cells that have facts.
    if (resolved.stored_measures.empty()) {
        resolved.stored_measures.push_back(resolved.cube.measures.front());
    }
}

} // namespace

ResolvedQuery::ResolvedQuery(const Cube& of_cube, const Request& request)
    : cube(of_cube), calculations(of_cube, read_calculated_members(of_cube.object.id)), uses(of_cube.dimensions.size()),
      as_is(request.as_is) {
    if (request.axes.size() > max_axes) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("a query can have at most {} axes", max_axes));
    }
    for (const String& written : request.axes) {
        add_axis(*this, written);
    }
    if (request.slice) {
        add_slices(*this, *request.slice);
    }
    measures = chosen_measures(*this, request.measures);
    plan_formulas(*this);
}

} // namespace cdc::cube
