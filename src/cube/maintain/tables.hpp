// A cube's tables. The cube's own table has a row for each combination of all its dimensions' keys. An aggregate has a
// row for each combination of the keys of some dimensions.
#pragma once

#include "cube/definition/definition.hpp"

namespace cdc::cube {

struct Cuboid {
    Oid table;
    Combination dimensions;
};

Strings dimension_columns(const Cube& cube, Combination dimensions);
Strings key_columns(const Cube& cube, Combination dimensions);

// The cube's own table and its aggregates, each before those that it covers. Nothing if their columns are not those
// that the cube now needs.
std::optional<Vector<Cuboid>> cuboids_of(const Cube& cube);

// The dimensions of each stored aggregate; none if the cube's dimensions are no longer those of its own table.
Vector<Combination> stored_combinations(const Cube& cube);

// The cuboid with the fewest rows among those that have these dimensions. At least one cuboid must have them.
Cuboid smallest_covering(const Vector<Cuboid>& cuboids, Combination dimensions);

void create_own_table(const Cube& cube, const QualifiedName& name);

// An error if column_names has given two columns one name.
void require_distinct_columns(const Cube& cube);

// Gives the housekeeping columns of its tables the names that the cube now has for them.
void rename_housekeeping(const Cube& cube, const Housekeeping& earlier);

// Empties the cube's own table and gives it the columns that the cube now needs.
Cuboid reset_own_table(const Cube& cube);

// Leaves the cube with the chosen aggregates and those that a user's view depends on, all empty. Returns them in the
// order of cuboids_of.
Vector<Cuboid> reset_aggregates(const Cube& cube, const Vector<Combination>& chosen);

// Gives the cube's other tables to the present owner of the cube's own table.
void follow_owner(const Cube& cube);

// Creates a table with the owner and the grants of the cube's own table. An aggregate goes into that table's schema,
// and any other table into the internal schema.
Oid create_side_table(const Cube& cube, StringView role, const String& suffix, const Sql& columns,
                      const String& comment);

} // namespace cdc::cube
