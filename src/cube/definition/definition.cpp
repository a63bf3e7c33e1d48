#include "cube/definition/definition.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "core/names.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::cube {
namespace {

constexpr std::size_t max_dimensions = 30;
constexpr int most_aggregates = 256;

catalog::Object fact_of(const catalog::Object& cube, const String& name) {
    std::optional<catalog::Object> fact = catalog::find_object(name);
    if (!fact) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("the fact {} of {} no longer exists", name, cube.display()));
    }
    return std::move(*fact);
}

void add_attributes(const Cube& cube, Vector<Dimension>& chosen) {
    const Strings& known = cube.star.attributes;
    for (const String& written : cube.declaration.attributes.value_or(Strings())) {
        const std::optional<std::size_t> index = find_name(known, written);
        if (!index) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no attribute \"{}\"", cube.fact.display(), written),
                     {.hint = known.empty() ? String("List it in the fact's attributes.")
                                            : text("Its attributes are {}.", join(known))});
        }
        const String& name = known[*index];
        if (name == measures_dimension ||
            std::any_of(chosen.begin(), chosen.end(), [&](const Dimension& other) { return other.role == name; })) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT, text("the cube would have two axes called \"{}\"", name),
                     {.hint = "List an attribute once, and name it in the fact unlike any role."});
        }
        chosen.push_back(Dimension::of_attribute(cube.star, name));
    }
}

Vector<Dimension> choose_dimensions(const Cube& cube) {
    Strings roles;
    for (const model::StarDimension& dimension : cube.star.dimensions) {
        roles.push_back(dimension.role);
    }
    Vector<Dimension> chosen;
    Set<std::size_t> seen;
    for (const String& written : cube.declaration.dimensions.value_or(roles)) {
        const std::optional<std::size_t> index = find_name(roles, written);
        if (!index) {
            pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} has no dimension \"{}\"", cube.fact.display(), written),
                     {.hint = text("Dimensions are named by role: {}.", join(roles))});
        }
        if (!seen.insert(*index).second) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT, text("dimension \"{}\" is listed twice", written));
        }
        if (roles[*index] == measures_dimension) {
            pg::fail(ERRCODE_RESERVED_NAME, "a cube cannot have a dimension called \"measures\"",
                     {.hint = "Give it another role in the fact, with AS."});
        }
        chosen.emplace_back(cube.star.dimensions[*index]);
    }
    if (!chosen.empty()) {
        add_attributes(cube, chosen);
    }
    if (chosen.empty() || chosen.size() > max_dimensions) {
        pg::fail(chosen.empty() ? ERRCODE_INVALID_PARAMETER_VALUE : ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("a cube must have from 1 to {} dimensions, not {}", max_dimensions, chosen.size()));
    }
    return chosen;
}

// For each dimension, the hierarchies that an argument lists as 'role.hierarchy'.
Vector<Vector<Hierarchy>> listed_hierarchies(const Cube& cube, const char* argument,
                                             const std::optional<Strings>& names) {
    Vector<Vector<Hierarchy>> listed(cube.dimensions.size());
    for (const String& written : names.value_or(Strings())) {
        const std::optional<Qualified> name = cube.split(written);
        if (!name) {
            pg::fail(ERRCODE_UNDEFINED_OBJECT, text("\"{}\" in {} is not a hierarchy of the cube", written, argument),
                     {.hint = text("Write 'role.hierarchy'. The roles are {}.", join(cube.roles()))});
        }
        const Dimension& dimension = cube.dimensions[name->dimension];
        const Hierarchy* hierarchy = dimension.find_hierarchy(name->rest);
        Vector<Hierarchy>& of_dimension = listed[name->dimension];
        // Trees are named by data, so they can't be known before the dimension is filled.
        if (hierarchy == nullptr && (!dimension.is_parent_child() || catalog::read_cursor(dimension.id))) {
            pg::fail(ERRCODE_UNDEFINED_OBJECT,
                     text("dimension \"{}\" of the cube has no hierarchy \"{}\"", dimension.role, name->rest),
                     {.hint = "cdc.cube_structure lists the hierarchies. A main one must be among those chosen."});
        }
        if (hierarchy != nullptr && std::none_of(of_dimension.begin(), of_dimension.end(), [&](const Hierarchy& other) {
                return other.name == hierarchy->name;
            })) {
            of_dimension.push_back(*hierarchy);
        }
    }
    return listed;
}

void choose_hierarchies(Cube& cube) {
    if (!cube.declaration.hierarchies) {
        return;
    }
    Vector<Vector<Hierarchy>> listed = listed_hierarchies(cube, "hierarchies", cube.declaration.hierarchies);
    for (std::size_t i = 0; i < listed.size(); ++i) {
        // A parent-child dimension's members mean nothing without a tree to roll them up.
        const Hierarchy* tree = cube.dimensions[i].main_tree();
        if (tree != nullptr && std::none_of(listed[i].begin(), listed[i].end(),
                                            [](const Hierarchy& chosen) { return chosen.tree.has_value(); })) {
            listed[i].push_back(*tree);
        }
        cube.dimensions[i].hierarchies = listed[i];
    }
}

void put_main_hierarchies_first(Cube& cube) {
    const Vector<Vector<Hierarchy>> listed =
        listed_hierarchies(cube, "main_hierarchies", cube.declaration.main_hierarchies);
    for (std::size_t i = 0; i < listed.size(); ++i) {
        if (listed[i].size() > 1) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("dimension \"{}\" can have only one main hierarchy", cube.dimensions[i].role));
        }
        Vector<Hierarchy>& all = cube.dimensions[i].hierarchies;
        for (const Hierarchy& main : listed[i]) {
            const auto found =
                std::find_if(all.begin(), all.end(), [&](const Hierarchy& other) { return other.name == main.name; });
            std::rotate(all.begin(), found, found + 1);
        }
    }
}

// A distinct count needs its column as a key of the cube's tables, as an axis does.
void add_counted_columns(Cube& cube) {
    for (const Measure& measure : cube.measures) {
        if (measure.counted.empty() || contains(cube.roles(), measure.counted)) {
            continue;
        }
        if (cube.dimensions.size() == max_dimensions || measure.counted == measures_dimension) {
            pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("the cube cannot count column \"{}\"", measure.counted),
                     {.detail = text("A counted column is one of at most {} dimensions, and none is called \"{}\".",
                                     max_dimensions, measures_dimension)});
        }
        cube.dimensions.push_back(Dimension::of_attribute(cube.star, measure.counted));
    }
}

Combination choose_optimized(const Cube& cube) {
    Combination optimized = cube.declaration.optimize ? 0 : cube.all_dimensions();
    for (const String& written : cube.declaration.optimize.value_or(Strings())) {
        optimized |= only(cube.dimension_called(written));
    }
    if (const std::size_t count = cube.roles(optimized).size(); count > max_lattice_dimensions) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("cannot optimize {} dimensions: they have too many combinations", count),
                 {.hint = text("List at most {} of them in optimize.", max_lattice_dimensions)});
    }
    return optimized;
}

std::size_t checked_max_aggregates(int32 count) {
    if (count < 0 || count > most_aggregates) {
        pg::fail(count < 0 ? ERRCODE_INVALID_PARAMETER_VALUE : ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("max_aggregates must be from 0 to {}", most_aggregates));
    }
    return count;
}

// The cube's first date dimension, or else the fact's.
const model::StarDimension* calendar_of(const Cube& cube) {
    const auto is_date = [](const model::StarDimension& dimension) { return dimension.is_date; };
    if (const auto own = std::find_if(cube.dimensions.begin(), cube.dimensions.end(), is_date);
        own != cube.dimensions.end()) {
        return &*own;
    }
    const auto found = std::find_if(cube.star.dimensions.begin(), cube.star.dimensions.end(), is_date);
    return found == cube.star.dimensions.end() ? nullptr : &*found;
}

void add_new_names(Strings& names, const Strings& more) {
    std::copy_if(more.begin(), more.end(), std::back_inserter(names),
                 [&](const String& name) { return !contains(names, name); });
}

} // namespace

Dimension::Dimension(const model::StarDimension& of_star) : StarDimension(of_star), columns(pg::columns_of(table)) {
    for (const Hierarchy& hierarchy : hierarchies) {
        if (hierarchy.tree) {
            tree_depths.push_back(hierarchy.tree->depth);
        }
    }
}

Dimension Dimension::of_attribute(const model::Star& star, const String& column) {
    model::StarDimension described;
    described.role = column;
    described.table = star.table;
    described.business_key = {column};
    Dimension dimension(described);
    dimension.is_attribute = true;
    if (!dimension.is_plain(column)) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH,
                 text("a cube cannot group by column \"{}\" of type {}", column,
                      format_type_be(dimension.type_of(column).type)),
                 {.hint = "Cast it to text in the fact."});
    }
    dimension.key = model::key_column_for(column);
    for (int number = 2; pg::find_column(dimension.columns, dimension.key) != nullptr; ++number) {
        dimension.key = generated_name("", column, text("_key_{}", number));
    }
    dimension.fact_column = dimension.key;
    return dimension;
}

pg::ColumnType Dimension::key_type() const {
    if (!is_attribute) {
        return {INT8OID};
    }
    const String& column = business_key.front();
    return {get_array_type(type_of(column).type), -1, pg::find_column(columns, column)->type.collation};
}

const Hierarchy* Dimension::main_tree() const {
    const auto found = std::find_if(hierarchies.begin(), hierarchies.end(),
                                    [](const Hierarchy& hierarchy) { return hierarchy.tree.has_value(); });
    return found == hierarchies.end() ? nullptr : &*found;
}

bool Dimension::is_parent_child() const {
    return !is_attribute && catalog::get_object(id).kind == model::hierarchy_kind.name;
}

const Hierarchy* Dimension::find_hierarchy(const String& written) const {
    Strings names;
    for (const Hierarchy& hierarchy : hierarchies) {
        names.push_back(hierarchy.name);
    }
    const std::optional<std::size_t> index = find_name(names, written);
    return index ? &hierarchies[*index] : nullptr;
}

Strings Dimension::axis_columns() const {
    Strings names = business_key;
    for (const Hierarchy& hierarchy : hierarchies) {
        add_new_names(names, hierarchy.levels);
    }
    add_new_names(names, attributes);
    return names;
}

Strings Dimension::member_columns() const {
    Strings names = business_key;
    names.push_back(key);
    for (const Hierarchy& hierarchy : hierarchies) {
        add_new_names(names, hierarchy.levels);
        if (hierarchy.tree) {
            add_new_names(names, {hierarchy.tree->path, hierarchy.tree->tree_order});
        }
    }
    add_new_names(names, tree_depths);
    if (!label.empty()) {
        add_new_names(names, {label});
    }
    return names;
}

pg::ColumnType Dimension::type_of(const String& column) const {
    const pg::Column* found = pg::find_column(columns, column);
    if (found == nullptr) {
        pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no column \"{}\"", pg::display_name(table), column));
    }
    return {found->type.base().type};
}

bool Dimension::is_plain(const String& column) const {
    const Oid type = type_of(column).type;
    return lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr != InvalidOid && get_array_type(type) != InvalidOid;
}

Cube::Cube(const catalog::Object& declared)
    : object(declared), declaration(Declaration::of(declared)), fact(fact_of(declared, declaration.fact)),
      star(model::star_of(fact)), housekeeping(declaration.column_names),
      max_aggregates(checked_max_aggregates(declaration.max_aggregates)) {
    dimensions = choose_dimensions(*this);
    choose_hierarchies(*this);
    put_main_hierarchies_first(*this);
    measures = choose_measures(*this);
    add_counted_columns(*this);
    optimized = choose_optimized(*this);
    if (has(Aggregator::last) && calendar_of(*this) == nullptr && star.event_time.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("last() needs a date, but {} has neither a date dimension nor an event time", fact.display()));
    }
}

Oid Cube::table() const {
    return catalog::find_relation(object.id, catalog::role::table);
}

Strings Cube::roles(Combination combination) const {
    Strings names;
    for (std::size_t i = 0; i < dimensions.size(); ++i) {
        if (covers(combination, only(i))) {
            names.push_back(dimensions[i].role);
        }
    }
    return names;
}

std::size_t Cube::dimension_called(const String& written) const {
    const std::optional<std::size_t> index = find_name(roles(), written);
    if (!index) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} has no dimension \"{}\"", object.display(), written),
                 {.hint = text("Its dimensions are {}.", join(roles()))});
    }
    return *index;
}

std::optional<Qualified> Cube::split(const String& written) const {
    const StringView whole = written;
    for (std::size_t dot = whole.find('.'); dot <= 2 * NAMEDATALEN; dot = whole.find('.', dot + 1)) {
        if (const std::optional<std::size_t> index = find_name(roles(), whole.substr(0, dot))) {
            return Qualified{*index, whole.substr(dot + 1)};
        }
    }
    return std::nullopt;
}

bool Cube::stores_measure(const String& name) const {
    return std::any_of(measures.begin(), measures.end(), [&](const Measure& measure) { return measure.name == name; });
}

bool Cube::has(Aggregator aggregator) const {
    return std::any_of(measures.begin(), measures.end(),
                       [&](const Measure& measure) { return measure.aggregator == aggregator; });
}

Sql Cube::filtered(const Sql& facts) const {
    Sql keys;
    for (const Dimension& dimension : dimensions) {
        if (dimension.is_attribute) {
            const String& column = dimension.business_key.front();
            keys += sql(", ARRAY[{value}::{type}] AS {key}", {{"value", Identifier{column}},
                                                              {"type", dimension.type_of(column).name()},
                                                              {"key", Identifier{dimension.fact_column}}});
        }
    }
    if (declaration.filter.empty() && keys.empty()) {
        return facts;
    }
    return sql("(SELECT *{keys} FROM {facts} facts WHERE {filter})",
               {{"keys", keys},
                {"facts", facts},
                {"filter", declaration.filter.empty() ? Sql("true") : Sql::trusted(declaration.filter)}});
}

Sql Cube::day_of(const Sql& alias) const {
    if (const model::StarDimension* calendar = calendar_of(*this)) {
        return column_of(alias, calendar->fact_column);
    }
    const String zone = model::Definition::of(fact).settings.time_zone;
    return sql("coalesce(to_char({time} AT TIME ZONE {zone}, 'YYYYMMDD')::bigint, 0)",
               {{"time", column_of(alias, star.event_time)}, {"zone", Literal{zone}}});
}

} // namespace cdc::cube
