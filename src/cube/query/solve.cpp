#include "cube/query/solve.hpp"

#include "cube/query/mapping.hpp"

namespace cdc::cube {
namespace {

constexpr const char* measure_coordinate = "measure";

// A term as SQL over `cell`, a jsonb object of the operands' values.
Sql term_sql(const Formula& formula, const Term& term) {
    if (term.kind == Term::Kind::number) {
        return Sql(Literal{term.text}) + "::numeric";
    }
    if (term.kind == Term::Kind::member) {
        return sql("(cell ->> {member})::numeric", {{"member", Literal{term.text}}});
    }
    Vector<Sql> parts;
    for (const Term::Operand& operand : term.operands) {
        const Sql value = term_sql(formula, formula.terms[operand.term]);
        if (term.kind == Term::Kind::sum) {
            parts.push_back(operand.is_inverse ? "-" + value : value);
        } else {
            parts.push_back(operand.is_inverse ? " / nullif(" + value + ", 0)" : parts.empty() ? value : " * " + value);
        }
    }
    return term.kind == Term::Kind::sum ? "cdc.sum_cells(ARRAY[" + join(parts) + "])" : "(" + join(parts, "") + ")";
}

Sql step_name(std::size_t number) {
    return sql("step_{number}", {{"number", number}});
}

Sql one_row_for_each_measure(const ResolvedQuery& resolved, const Strings& coordinates) {
    Vector<Sql> rows;
    for (const Measure& measure : resolved.stored_measures) {
        rows.push_back(sql("({name}, {value}::numeric)",
                           {{"name", Literal{measure.name}}, {"value", Identifier{measure_column(rows.size())}}}));
    }
    return sql("{name} AS (\n    SELECT {coordinates}, value FROM stored, LATERAL (VALUES {rows}) m (measure, value))",
               {{"name", step_name(0)}, {"coordinates", column_list(coordinates)}, {"rows", join(rows)}});
}

// The coordinate that has a level's real values, and is NULL in its calculated cells. Empty unless the level is an
// axis.
String value_coordinate_of(const ResolvedQuery& resolved, int dimension) {
    const Axis* level = resolved.calculations.level(dimension);
    for (std::size_t i = 0; level != nullptr && i < resolved.axes.size(); ++i) {
        if (is_same_column(resolved.axes[i], *level)) {
            return value_coordinate(i);
        }
    }
    return {};
}

// Replaces the cells of some members by their formulas' values. Without the OFFSET, the planner would test the value
// inside the subquery, with a copy of the whole aggregate for each operand.
Sql step_sql(const ResolvedQuery& resolved, const Strings& coordinates, std::size_t number) {
    const Calculations& calculations = resolved.calculations;
    const FormulaIds& ids = resolved.steps[number];
    const int dimension = calculations.dimension(ids.front());
    const bool of_measures = dimension == Calculations::measures;
    const String member = of_measures ? measure_coordinate : member_coordinate(dimension);
    const String is_operand = of_measures ? String() : operand_coordinate(dimension);
    const String level_value = value_coordinate_of(resolved, dimension);

    Strings others;
    Vector<Sql> outputs;
    for (const String& coordinate : coordinates) {
        outputs.push_back(coordinate == is_operand    ? Sql("true")
                          : coordinate == level_value ? Sql("NULL")
                                                      : Sql(Identifier{coordinate}));
        if (coordinate != member && coordinate != is_operand && coordinate != level_value) {
            others.push_back(coordinate);
        }
    }
    Strings members;
    Vector<Sql> values;
    for (const std::size_t id : ids) {
        const Formula& formula = calculations.formula(id);
        members.push_back(calculations.member(id).member);
        values.push_back(sql("({member}, {value})",
                             {{"member", Literal{members.back()}}, {"value", term_sql(formula, formula.root())}}));
    }
    return sql(R"({name} AS (
    SELECT * FROM {previous} WHERE ({member} = ANY ({members})) IS NOT TRUE
    UNION ALL
    SELECT {outputs}, value
    FROM (SELECT {others}jsonb_object_agg({member}, value) FILTER (WHERE {is_operand}{member} = ANY ({operands})) AS cell
          FROM {previous}{groups} OFFSET 0) operands,
         LATERAL (VALUES {values}) formulas ({member}, value)
    WHERE value IS NOT NULL))",
               {{"name", step_name(number + 1)},
                {"previous", step_name(number)},
                {"member", Identifier{member}},
                {"members", array_of(members)},
                {"outputs", join(outputs)},
                {"others", others.empty() ? Sql() : column_list(others) + ", "},
                {"is_operand", of_measures ? Sql() : Sql(Identifier{is_operand}) + " AND "},
                {"operands", array_of(calculations.operands(ids))},
                {"groups", others.empty() ? Sql() : " GROUP BY " + column_list(others)},
                {"values", join(values, ",\n                         ")}});
}

Sql one_column_for_each_measure(const ResolvedQuery& resolved, const Strings& coordinates) {
    Vector<Sql> columns;
    for (const String& coordinate : coordinates) {
        columns.emplace_back(Identifier{coordinate});
    }
    for (std::size_t i = 0; i < resolved.measures.size(); ++i) {
        columns.push_back(sql("max(value) FILTER (WHERE measure = {measure}) AS {column}",
                              {{"measure", Literal{resolved.measures[i]}}, {"column", Identifier{measure_column(i)}}}));
    }
    Vector<Sql> conditions{"value IS NOT NULL"};
    const auto keep_only = [&](std::size_t dimension, const FormulaIds& ids) {
        Strings shown;
        for (const std::size_t id : ids) {
            shown.push_back(resolved.calculations.member(id).member);
        }
        if (!shown.empty()) {
            conditions.push_back(sql("(NOT {is_operand} OR {member} = ANY ({shown}))",
                                     {{"is_operand", Identifier{operand_coordinate(dimension)}},
                                      {"member", Identifier{member_coordinate(dimension)}},
                                      {"shown", array_of(shown)}}));
        }
    };
    for (std::size_t dimension = 0; dimension < resolved.uses.size(); ++dimension) {
        keep_only(dimension, resolved.uses[dimension].shown);
        for (const LevelFormulas& level : resolved.uses[dimension].levels) {
            keep_only(level.number, level.shown);
        }
    }
    return sql("cells AS (\n    SELECT {columns}\n    FROM {last} WHERE {conditions}{groups})",
               {{"columns", join(columns)},
                {"last", step_name(resolved.steps.size())},
                {"conditions", join(conditions, " AND ")},
                {"groups", coordinates.empty() ? Sql() : "\n    GROUP BY " + column_list(coordinates)}});
}

} // namespace

String measure_column(std::size_t measure) {
    return text("measure_{}", measure + 1);
}

Vector<Sql> solve(const ResolvedQuery& resolved, const Strings& coordinates) {
    Strings with_measure = coordinates;
    with_measure.push_back(measure_coordinate);
    Vector<Sql> expressions{one_row_for_each_measure(resolved, with_measure)};
    for (std::size_t number = 0; number < resolved.steps.size(); ++number) {
        expressions.push_back(step_sql(resolved, with_measure, number));
    }
    expressions.push_back(one_column_for_each_measure(resolved, coordinates));
    return expressions;
}

} // namespace cdc::cube
