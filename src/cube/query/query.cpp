#include "cube/query/query.hpp"

#include "core/names.hpp"
#include "cube/query/display.hpp"
#include "cube/query/measure_cells.hpp"
#include "cube/query/access.hpp"
#include "cube/query/solve.hpp"

namespace cdc::cube {
namespace {

Vector<Sql> cell_expressions(const ResolvedQuery& resolved) {
    if (!resolved.steps.empty()) {
        const MeasureCells stored = measure_cells(resolved, resolved.stored_measures);
        Vector<Sql> expressions = solve(resolved, stored.coordinates);
        expressions.insert(expressions.begin(), "stored AS (\n    " + stored.query + ")");
        return expressions;
    }
    Vector<Measure> measures;
    for (const String& name : resolved.measures) {
        measures.push_back(*std::find_if(resolved.stored_measures.begin(), resolved.stored_measures.end(),
                                         [&](const Measure& measure) { return measure.name == name; }));
    }
    return {"cells AS (\n    " + measure_cells(resolved, measures).query + ")"};
}

using AxisColumns = FunctionRef<Vector<Sql>(const Vector<Display>&)>;

Sql answer(const ResolvedQuery& resolved, AxisColumns axis_columns) {
    Vector<Sql> expressions = cell_expressions(resolved);
    Vector<Display> displays;
    Sql joins;
    Sql conditions;
    for (std::size_t i = 0; i < resolved.axes.size(); ++i) {
        const Display& display = displays.emplace_back(display_axis(resolved, i));
        expressions.insert(expressions.end(), display.expressions.begin(), display.expressions.end());
        joins += display.join;
        conditions += display.condition.empty() ? Sql() : " AND " + display.condition;
    }
    Vector<Sql> columns = axis_columns(displays);
    Vector<Sql> values;
    for (const String& name : resolved.measures) {
        values.push_back(column_of("c", measure_column(values.size())));
        columns.push_back(values.back() + "::numeric AS " + Identifier{name});
    }
    const Sql order = join_each(displays, [](const Display& display) { return display.order; });
    return sql("WITH {expressions}\nSELECT {columns}\nFROM cells c{joins}\nWHERE coalesce({values}) IS NOT "
               "NULL{conditions}{order}",
               {{"expressions", join(expressions, ",\n")},
                {"columns", join(columns)},
                {"joins", joins},
                {"values", join(values)},
                {"conditions", conditions},
                {"order", order.empty() ? Sql() : "\nORDER BY " + order}});
}

Vector<Sql> members_and_labels(const Vector<Display>& displays) {
    const auto array = [&](Sql Display::*part) {
        const auto element = [&](const Display& display) {
            return "(" + display.*part + ")::text COLLATE \"default\"";
        };
        return "ARRAY[" + join_each(displays, element) + "]::text[]";
    };
    return {array(&Display::member), array(&Display::label)};
}

} // namespace

void query_cells(const catalog::Object& object, const Request& request, CellVisitor visit) {
    const ReadingSettings settings;
    const Cube cube = readable_cube(object);
    const CellSnapshot snapshot(cube);
    const ResolvedQuery resolved(cube, request);
    pg::for_each_row(answer(resolved, [](const Vector<Display>& displays) { return members_and_labels(displays); }), {},
                     {.see = pg::See::active}, [&](const pg::Row& row) {
                         for (int i = 0; i < static_cast<int>(resolved.measures.size()); ++i) {
                             if (!row.is_null(i + 2)) {
                                 visit({TEXTARRAYOID, row.datum(0)}, {TEXTARRAYOID, row.datum(1)}, resolved.measures[i],
                                       {NUMERICOID, row.datum(i + 2)});
                             }
                         }
                     });
}

Sql query_text(const catalog::Object& object, const Request& request) {
    const ReadingSettings settings;
    const Cube cube = readable_cube(object);
    const ResolvedQuery resolved(cube, request);
    return answer(resolved, [&](const Vector<Display>& displays) {
        Vector<Sql> columns;
        for (const Axis& axis : resolved.axes) {
            const String name = generated_name("", axis.name, contains(resolved.measures, axis.name) ? " (axis)" : "");
            columns.push_back(displays[columns.size()].value + " AS " + Identifier{name});
        }
        return columns;
    });
}

} // namespace cdc::cube
