#include "cube/query/resolved_query.hpp"

#include "cube/definition/versions.hpp"
#include "cube/query/conditions.hpp"
#include "pg/error.hpp"

namespace cdc::cube {
namespace {

constexpr std::size_t max_axes = 32;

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

[[noreturn]] void refuse_slice() {
    pg::fail(
        ERRCODE_INVALID_PARAMETER_VALUE, "slice must be a JSON object of values, lists of values or ranges",
        {.hint = R"(Write it as '{"account": 47, "scenario": [1, 2], "date.year": {"from": 2012, "to": 2013}}'.)"});
}

void add_slices(ResolvedQuery& resolved, const pg::Value& document) {
    const pg::QueryOptions constant{.see = pg::See::active, .keep_plan = true};
    if (pg::execute("SELECT WHERE jsonb_typeof($1) = 'object'", {document}, constant) == 0) {
        refuse_slice();
    }
    for (const pg::Row& row : pg::query(R"(
            SELECT key, v.*, jsonb_typeof(value) = 'object', value ->> 'from', value ->> 'to',
                   CASE WHEN jsonb_typeof(value) = 'object' THEN value = '{}' OR value - 'from' - 'to' <> '{}' END
            FROM jsonb_each($1), LATERAL (
                SELECT array_agg(e #>> '{}') FILTER (WHERE e <> 'null'), bool_or(e = 'null'),
                       bool_or(jsonb_typeof(e) IN ('array', 'object'))
                FROM jsonb_array_elements(CASE jsonb_typeof(value) WHEN 'array' THEN value
                                          WHEN 'object' THEN jsonb_build_array(value -> 'from', value -> 'to')
                                          ELSE jsonb_build_array(value) END) e) v)",
                                        {document}, constant)) {
        if (row.get<bool>(3) || row.get<bool>(7)) {
            refuse_slice();
        }
        const Axis axis = resolve_axis(resolved.cube, row.get<String>(0));
        const Slice slice = row.get<bool>(4)
                                ? Slice{.axis = axis, .range = Range{row.optional<String>(5), row.optional<String>(6)}}
                                : Slice{axis, row.get<Strings>(1), row.get<bool>(2)};
        DimensionUse& use = resolved.uses[slice.axis.dimension];
        if (slice.axis.kind == Axis::Kind::members && !use.member_slice) {
            use.member_slice = use.slices.size();
        }
        use.slices.push_back(slice);
    }
}

// The calculated member that a slice lists, if its dimension is no axis.
FormulaIds sliced_member(const Calculations& calculations, int dimension, const Slice& slice) {
    for (const String& value : slice.values) {
        if (const std::optional<std::size_t> id = calculations.find(dimension, value)) {
            if (slice.values.size() > 1 || slice.has_null) {
                pg::fail(
                    ERRCODE_INVALID_PARAMETER_VALUE,
                    text("calculated {} cannot be rolled up with other members", calculations.member(*id).display()),
                    {.hint = "Slice on it alone, or make its dimension an axis too."});
            }
            return {*id};
        }
    }
    return {};
}

// Which calculated members lie below a sliced member is for the query to find out.
FormulaIds shown_members(const ResolvedQuery& resolved, int dimension) {
    const DimensionUse& use = resolved.uses[dimension];
    if (use.member_axis) {
        return resolved.calculations.of_dimension(dimension);
    }
    return use.member_slice ? sliced_member(resolved.calculations, dimension, use.slices[*use.member_slice])
                            : FormulaIds();
}

// An attribute of the fact may have any value of its type.
bool is_value_in(const Dimension& attribute, const Slice& slice, const String& member) {
    const pg::ColumnType type = attribute.type_of(slice.axis.column);
    const Sql value = Sql(Literal{member}) + "::" + type.name();
    return pg::attempt([&] { pg::from_text(type.type, member); }) == nullptr &&
           pg::execute("SELECT WHERE " + matches(value, slice, type.type), {}, {.see = pg::See::active}) > 0;
}

// A range has a calculated member only in the place of a value that the member overrides.
bool is_in_slice(const Dimension& dimension, const Slice& slice, const String& member) {
    if (!slice.range) {
        return contains(slice.values, member);
    }
    if (dimension.is_attribute) {
        return is_value_in(dimension, slice, member);
    }
    const Sql overridden =
        sql("SELECT FROM {table} d WHERE {value} = $1 AND {match} LIMIT 1",
            {{"table", pg::name_of(dimension.table)},
             {"value", as_text(column_of("d", slice.axis.column), dimension.type_of(slice.axis.column).type)},
             {"match", matches_column(dimension, slice)}});
    return pg::execute(overridden, {member}, {.see = pg::See::active}) > 0;
}

LevelFormulas shown_on_level(const ResolvedQuery& resolved, int number) {
    const Calculations& calculations = resolved.calculations;
    const Axis& level = *calculations.level(number);
    const DimensionUse& use = resolved.uses[level.dimension];
    LevelFormulas formulas{number, std::nullopt, {}};
    for (const std::size_t axis : use.axes) {
        if (is_same_column(resolved.axes[axis], level)) {
            formulas = {number, axis, calculations.of_dimension(number)};
        }
    }
    FormulaIds& shown = formulas.shown;
    for (const Slice& slice : use.slices) {
        if (is_same_column(slice.axis, level) && !formulas.axis && shown.empty()) {
            shown = sliced_member(calculations, number, slice);
        }
    }
    for (const Slice& slice : use.slices) {
        const auto is_left_out = [&](std::size_t id) {
            return is_same_column(slice.axis, level) &&
                   !is_in_slice(resolved.cube.dimensions[level.dimension], slice, calculations.member(id).member);
        };
        shown.erase(std::remove_if(shown.begin(), shown.end(), is_left_out), shown.end());
    }
    return formulas;
}

FormulaIds& solved_of(ResolvedQuery& resolved, int dimension) {
    const Axis* level = resolved.calculations.level(dimension);
    if (level == nullptr) {
        return resolved.uses[dimension].solved;
    }
    Vector<LevelFormulas>& levels = resolved.uses[level->dimension].levels;
    return std::find_if(levels.begin(), levels.end(),
                        [&](const LevelFormulas& each) { return each.number == dimension; })
        ->solved;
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
    for (const int number : calculations.dimensions()) {
        const Axis* level = calculations.level(number);
        if (const LevelFormulas formulas = level == nullptr ? LevelFormulas{} : shown_on_level(resolved, number);
            !formulas.shown.empty()) {
            resolved.uses[level->dimension].levels.push_back(formulas);
            wanted.insert(wanted.end(), formulas.shown.begin(), formulas.shown.end());
        }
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
        FormulaIds& solved = dimension == Calculations::measures ? of_measures : solved_of(resolved, dimension);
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
