// Comparing a cube's tables with its fact.
#include "catalog/cursor.hpp"
#include "cube/maintain/cube.hpp"
#include "cube/maintain/rollup.hpp"
#include "cube/maintain/signs.hpp"
#include "cube/maintain/refresh.hpp"
#include "pg/expression.hpp"

namespace cdc::cube {
namespace {

using Report = FunctionRef<void(const String& key, const String& problem)>;

// The fact's table, with the changes that the cube has yet to read undone.
Sql facts_as_read(const Cube& cube, const model::Unread& unread) {
    Sql table = cube.filtered(pg::name_of(cube.star.table));
    if (!unread.any()) {
        return table;
    }
    Set<String> columns;
    for (const model::StarDimension& dimension : cube.star.dimensions) {
        columns.insert(dimension.fact_column);
    }
    for (const Dimension& dimension : cube.dimensions) {
        columns.insert(dimension.fact_column);
    }
    columns.insert(cube.star.event_time);
    for (const Measure& measure : cube.measures) {
        columns.insert(measure.column);
    }
    columns.erase(String());
    return sql("(SELECT {columns} FROM {table} f UNION ALL SELECT {columns} FROM {went} w "
               "EXCEPT ALL SELECT {columns} FROM {came} c)",
               {{"columns", column_list({columns.begin(), columns.end()})},
                {"table", table},
                {"went", unread_facts(cube, -1)},
                {"came", unread_facts(cube, 1)}});
}

void compare_cells(const Cube& cube, const Cuboid& cuboid, const Source& source, Report report) {
    const Strings keys = key_columns(cube, cuboid.dimensions);
    const Strings columns = stored_columns(cube, cuboid.dimensions);
    const Sql differences = sql(R"(
        SELECT ROW({keys})::text, {stored_key} IS NULL, {right_key} IS NULL
        FROM {table} t FULL JOIN ({right}) x USING ({keys})
        WHERE ({stored_columns}) IS DISTINCT FROM ({right_columns}) ORDER BY {keys})",
                                {{"keys", column_list(keys)},
                                 {"stored_key", column_of("t", keys.front())},
                                 {"right_key", column_of("x", keys.front())},
                                 {"table", pg::name_of(cuboid.table)},
                                 {"right", roll_up(cube, source, cuboid.dimensions)},
                                 {"stored_columns", column_list(columns, "t")},
                                 {"right_columns", column_list(columns, "x")}});
    const String table = pg::display_name(cuboid.table);
    pg::for_each_row(differences, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        report(text("({})={}", join(keys), row.get<String>(0)), text(row.get<bool>(1)   ? "missing from {}"
                                                                     : row.get<bool>(2) ? "should not be in {}"
                                                                                        : "differs in {}",
                                                                     table));
    });
}

void compare_signs(const Cube& cube, const Dimension& dimension, Report report) {
    if (const model::Unread unread(cube.object.id, dimension.id); unread.any() || unread.must_start_over()) {
        return;
    }
    pg::for_each_row(changed_signs(cube, dimension, nullptr), {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        report(text("({})=({})", dimension.fact_column, row.get<int64>(0)),
               text("differs in {}", pg::display_name(signs_table(cube, dimension))));
    });
}

} // namespace

void verify(const catalog::Object& object, Report report) {
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    // A rewritten table would look empty to an earlier snapshot, so the locks come first. They are taken in the order
    // in which DDL takes them. That DDL may have redefined the cube too, so the definition is read again.
    const Cube unlocked(object);
    LockRelationOid(unlocked.star.table, AccessShareLock);
    LockRelationOid(unlocked.table(), AccessShareLock);
    const Cube cube(catalog::reread(object));
    const pg::LatestSnapshot snapshot;
    if (!catalog::read_cursor(cube.object.id, snapshot)) {
        return;
    }
    const model::Unread unread(cube.object.id, cube.fact.id);
    const std::optional<Vector<Cuboid>> cuboids = cuboids_of(cube);
    if (!cuboids || !has_right_signs_tables(cube) || unread.must_start_over()) {
        return report("", "its star has changed, and the next apply fills it anew");
    }
    const Source facts = Source::facts(facts_as_read(cube, unread));
    for (const Cuboid& cuboid : *cuboids) {
        compare_cells(cube, cuboid, facts, report);
    }
    for (const Dimension& dimension : cube.dimensions) {
        if (dimension.is_signed()) {
            compare_signs(cube, dimension, report);
        }
    }
}

} // namespace cdc::cube
