// A cube's declaration, resolved against its star as that is now. What was left at its default follows the star.
#pragma once

#include "core/lattice.hpp"
#include "cube/definition/declaration.hpp"
#include "cube/definition/measures.hpp"
#include "cube/definition/identifiers.hpp"
#include "pg/relation.hpp"
#include "cube/definition/housekeeping.hpp"

namespace cdc::cube {

// The name by which formulas call the measures.
inline constexpr const char* measures_dimension = "measures";

using Hierarchy = model::StarHierarchy;

// A dimension as a cube has it: with only the chosen hierarchies, the main one first.
struct Dimension : model::StarDimension {
    explicit Dimension(const model::StarDimension& of_star);

    // A column of the fact as a dimension without a table. Its key in the cube's tables is an array of the one value,
    // so that NULL is a key like any other.
    static Dimension of_attribute(const model::Star& star, const String& column);
    pg::ColumnType key_type() const; // in the cube's tables

    // The tree that its members are rolled up by, if it is a parent-child dimension.
    const Hierarchy* main_tree() const;
    bool is_signed() const { return main_tree() != nullptr && !main_tree()->tree->sign.empty(); }
    bool is_parent_child() const;
    const Hierarchy* find_hierarchy(const String& written) const;

    // The columns that can be axes: the business key, the levels and the attributes.
    Strings axis_columns() const;
    pg::ColumnType type_of(const String& column) const; // without domain, length or collation

    // Whether a column's values can be sorted, and listed in an array. Others are taken as text.
    bool is_plain(const String& column) const;

    // The surrogate and business keys, the label, and the columns that place a member in its hierarchies.
    Strings member_columns() const;

    Vector<pg::Column> columns;
    Strings tree_depths; // the depth columns of all its trees, chosen or not
    bool is_attribute = false;
};

// A name of the form 'role.rest'.
struct Qualified {
    std::size_t dimension;
    String rest;
};

struct Cube {
    explicit Cube(const catalog::Object& declared);

    Oid table() const;
    Combination all_dimensions() const { return only(dimensions.size()) - 1; }
    Strings roles(Combination combination = ~Combination{}) const;
    std::size_t dimension_called(const String& written) const;
    std::optional<Qualified> split(const String& written) const;
    bool stores_measure(const String& name) const;
    bool has(Aggregator aggregator) const;

    // A relation of facts, less those that the filter leaves out, with the keys of their attributes. The filter is
    // deparsed SQL, so run the result under pg::pin_syntax().
    Sql filtered(const Sql& facts) const;

    // The day of a fact as yyyymmdd, for `last`.
    Sql day_of(const Sql& alias) const;

    catalog::Object object;
    Declaration declaration;
    catalog::Object fact;
    model::Star star;
    Vector<Dimension> dimensions;
    Vector<Measure> measures;
    Housekeeping housekeeping;
    Combination optimized = 0;
    std::size_t max_aggregates = 0;
};

} // namespace cdc::cube
