#include "cube/maintain/rollup.hpp"

#include "cube/definition/partials.hpp"
#include "cube/maintain/signs.hpp"

namespace cdc::cube {

Strings stored_columns(const Cube& cube, Combination dimensions) {
    Strings names = key_columns(cube, dimensions);
    for (const Partial& partial : partials_of(cube)) {
        names.push_back(partial.name(cube));
    }
    return names;
}

Sql roll_up(const Cube& cube, const Source& source, Combination dimensions) {
    const Combination given = source.dimensions.value_or(cube.all_dimensions());
    const bool has_signs = given != cube.all_dimensions();
    Sql sign = has_signs ? column_of("r", cube.housekeeping.sign) : "1";
    Sql sign_now = has_signs ? column_of("r", cube.housekeeping.sign_now) : "1";
    Sql joins;
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        if (const Dimension& dimension = cube.dimensions[i];
            covers(given & ~dimensions, only(i)) && dimension.is_signed()) {
            joins += sql(" LEFT JOIN {signs} s{i} ON s{i}.key = {key}",
                         {{"signs", pg::name_of(signs_table(cube, dimension))},
                          {"i", i},
                          {"key", column_of("r", dimension.fact_column)}});
            sign += sql(" * coalesce(s{i}.sign, 1)", {{"i", i}});
            sign_now += sql(" * coalesce(s{i}.sign_now, 1)", {{"i", i}});
        }
    }
    Vector<Sql> columns;
    Vector<Sql> groups;
    for (const String& key : key_columns(cube, dimensions)) {
        const Sql value = key == cube.housekeeping.sign       ? sign
                          : key == cube.housekeeping.sign_now ? sign_now
                                                              : column_of("r", key);
        columns.push_back(value + " AS " + Identifier{key});
        groups.emplace_back(columns.size());
    }
    for (const Partial& partial : partials_of(cube)) {
        columns.push_back((source.dimensions ? partial.of_cells(cube, "r") : partial.of_facts(cube, "r")) + " AS " +
                          Identifier{partial.name(cube)});
    }
    return sql("SELECT {columns} FROM {source} r{joins} WHERE {condition} GROUP BY {groups} ORDER BY {groups}",
               {{"columns", join(columns)},
                {"source", source.relation},
                {"joins", joins},
                {"condition", source.condition},
                {"groups", join(groups)}});
}

} // namespace cdc::cube
