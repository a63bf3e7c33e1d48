#include "cube/mondrian/export.hpp"

#include "cube/mondrian/dimensions.hpp"
#include "cube/mondrian/measures.hpp"
#include "cube/query/access.hpp"
#include "pg/error.hpp"

namespace cdc::cube {
namespace {

// Mondrian reads the fact's attributes from the fact alone.
Combination with_tables(const Cube& cube) {
    Combination dimensions = 0;
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        dimensions |= cube.dimensions[i].is_attribute ? 0 : only(i);
    }
    return dimensions;
}

void write_aggregate(Xml& xml, const Cube& cube, const Cuboid& cuboid, const MondrianMeasures& measures) {
    xml.element("AggName", {{"name", pg::name_of(cuboid.table).name}, {"ignorecase", "false"}}, [&] {
        xml.element("AggFactCount", {{"column", cube.housekeeping.facts}});
        const Strings keys = dimension_columns(cube, cuboid.dimensions & with_tables(cube));
        for (const String& column : key_columns(cube, cuboid.dimensions)) {
            if (!contains(keys, column)) {
                xml.element("AggIgnoreColumn", {{"column", column}});
            }
        }
        const Vector<Partial> partials = partials_of(cube);
        for (const Partial& partial : partials) {
            if (partial.kind != Partial::Kind::facts && measures.stored_name(partial).empty()) {
                xml.element("AggIgnoreColumn", {{"column", partial.name(cube)}});
            }
        }
        for (const String& key : keys) {
            xml.element("AggForeignKey", {{"factColumn", key}, {"aggColumn", key}});
        }
        for (const Partial& partial : partials) {
            if (const String name = measures.stored_name(partial); !name.empty()) {
                xml.element("AggMeasure", {{"name", measure_reference(name)}, {"column", partial.name(cube)}});
            }
        }
    });
}

// Mondrian looks for aggregates in the schema of their fact.
void write_fact(Xml& xml, const Cube& cube, const MondrianMeasures& measures) {
    const QualifiedName fact = pg::name_of(cube.star.table);
    xml.element("Table", {{"schema", fact.schema}, {"name", fact.name}}, [&] {
        if (!cube.declaration.filter.empty()) {
            const Sql kept = cube.filtered(sql("(SELECT {fact}.*)", {{"fact", Identifier{fact.name}}}));
            xml.text_element("SQL", {{"dialect", "generic"}}, ("EXISTS " + kept).text());
        }
        for (const Cuboid& cuboid : readable_cuboids(cube)) {
            if (pg::name_of(cuboid.table).schema == fact.schema) {
                write_aggregate(xml, cube, cuboid, measures);
            }
        }
    });
}

} // namespace

String export_schema(const catalog::Object& object, const String& format) {
    if (format != "mondrian") {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("unknown format \"{}\"", format),
                 {.hint = "The only format is 'mondrian'."});
    }
    const ReadingSettings settings;
    const Cube cube = readable_cube(object);
    const Calculations calculations(cube, read_calculated_members(object.id));
    const MondrianMeasures measures(cube, calculations);
    const QualifiedName name = pg::name_of(cube.table());
    Xml xml;
    xml.element("Schema", {{"name", name.schema}}, [&] {
        xml.element("Cube", {{"name", name.name}, {"defaultMeasure", cube.measures.front().name}}, [&] {
            write_fact(xml, cube, measures);
            write_dimensions(xml, cube, calculations);
            measures.write_dimensions(xml);
            measures.write_stored(xml);
            measures.write_calculated(xml);
            write_formulas(xml, cube, calculations);
        });
    });
    return xml.document();
}

} // namespace cdc::cube
