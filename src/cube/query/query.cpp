#include "cube/query/query.hpp"

#include "core/names.hpp"
#include "cube/query/display.hpp"
#include "cube/query/mapping.hpp"
#include "cube/definition/partials.hpp"
#include "cube/query/access.hpp"
#include "cube/maintain/signs.hpp"
#include "cube/query/solve.hpp"
#include "pg/role.hpp"

namespace cdc::cube {
namespace {

// An aggregate without a dimension has that dimension's signs as of the cube's last apply.
bool has_new_signs(const Cube& cube, const Dimension& dimension) {
    const pg::RunAs owner(catalog::owner_of(cube.object));
    const model::Unread unread(cube.object.id, dimension.id);
    return unread.any() || unread.must_start_over() || signs_table(cube, dimension) == InvalidOid;
}

Cuboid cuboid_for(const ResolvedQuery& resolved) {
    const Cube& cube = resolved.cube;
    require_filled(cube);
    Combination needed = 0;
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        const Dimension& dimension = cube.dimensions[i];
        if (!resolved.uses[i].is_left_out() || (dimension.is_signed() && has_new_signs(cube, dimension))) {
            needed |= only(i);
        }
    }
    return smallest_covering(readable_cuboids(cube), needed);
}

// The stored measures, grouped by the coordinates.
class StoredCells {
public:
    explicit StoredCells(const ResolvedQuery& resolved) : resolved_(resolved), cuboid_(cuboid_for(resolved)) {
        bool has_left_out_signs = false;
        for (std::size_t i = 0; i < resolved.uses.size(); ++i) {
            const bool is_signed = resolved.cube.dimensions[i].is_signed();
            if (!covers(cuboid_.dimensions, only(i))) {
                has_left_out_signs |= is_signed;
            } else if (is_signed || !resolved.uses[i].is_left_out()) {
                join_dimension(i);
            }
        }
        if (has_left_out_signs) {
            const Housekeeping& names = resolved.cube.housekeeping;
            weights_.push_back(column_of("a", resolved.as_is ? names.sign_now : names.sign));
            clauses_ += "\n    WHERE " + weights_.back() + " <> 0";
        }
    }

    const Strings& coordinates() const { return coordinates_; }

    Sql expression(const Sql& name, const Vector<Measure>& measures) const {
        Vector<Sql> columns = groups_;
        for (std::size_t i = 0; i < measures.size(); ++i) {
            columns.push_back(measure_of_cells(resolved_.cube, measures[i], "a", join(weights_, " * ")) + " AS " +
                              Identifier{measure_column(i)});
        }
        return sql("{name} AS (\n    SELECT {columns}\n    FROM {table} a{clauses}{groups})",
                   {{"name", name},
                    {"columns", join(columns)},
                    {"table", pg::name_of(cuboid_.table)},
                    {"clauses", clauses_},
                    {"groups", groups_.empty() ? Sql() : "\n    GROUP BY " + join(groups_)}});
    }

private:
    void join_dimension(std::size_t index) {
        const Mapping mapping = map_dimension(resolved_, index);
        const Sql alias = sql("d{number}", {{"number", index + 1}});
        clauses_ += sql("\n    JOIN {lateral}(\n        {query}) {alias} ON {alias}.key = {key}",
                        {{"lateral", resolved_.cube.dimensions[index].is_attribute ? Sql("LATERAL ") : Sql()},
                         {"query", mapping.query},
                         {"alias", alias},
                         {"key", column_of("a", resolved_.cube.dimensions[index].fact_column)}});
        for (const String& coordinate : mapping.coordinates) {
            coordinates_.push_back(coordinate);
            groups_.push_back(column_of(alias, coordinate));
        }
        if (mapping.is_weighted) {
            weights_.push_back(alias + ".weight");
        }
    }

    const ResolvedQuery& resolved_;
    Cuboid cuboid_;
    Sql clauses_;
    Strings coordinates_;
    Vector<Sql> groups_;
    Vector<Sql> weights_;
};

Vector<Sql> cell_expressions(const ResolvedQuery& resolved) {
    const StoredCells stored(resolved);
    if (!resolved.steps.empty()) {
        Vector<Sql> expressions = solve(resolved, stored.coordinates());
        expressions.insert(expressions.begin(), stored.expression("stored", resolved.stored_measures));
        return expressions;
    }
    Vector<Measure> measures;
    for (const String& name : resolved.measures) {
        measures.push_back(*std::find_if(resolved.stored_measures.begin(), resolved.stored_measures.end(),
                                         [&](const Measure& measure) { return measure.name == name; }));
    }
    return {stored.expression("cells", measures)};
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
