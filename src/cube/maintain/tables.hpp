// A cube's tables. Its own has a row for each combination of all its dimensions' keys, and an aggregate one for each
// combination of some of them.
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

// Those of its aggregates; none if the cube's dimensions are no longer those of its own table.
Vector<Combination> stored_combinations(const Cube& cube);

// The one with the fewest rows among those that have these dimensions. There must be one.
Cuboid smallest_covering(const Vector<Cuboid>& cuboids, Combination dimensions);

void create_own_table(const Cube& cube, const QualifiedName& name);

// An error if column_names has given two columns one name.
void require_distinct_columns(const Cube& cube);

// Gives the housekeeping columns of its tables the names that the cube now has for them.
void rename_housekeeping(const Cube& cube, const Housekeeping& earlier);

// Empties the cube's own table and gives it the columns that the cube now needs.
Cuboid reset_own_table(const Cube& cube);

// Makes these the aggregates, empty, along with any other that a user's view depends on. Ordered as by cuboids_of.
Vector<Cuboid> reset_aggregates(const Cube& cube, const Vector<Combination>& chosen);

// Gives the cube's other tables to the owner of its own, who may have changed.
void follow_owner(const Cube& cube);

// Creates an aggregate beside the cube's own table, or any other in the internal schema, with its owner and grants.
Oid create_side_table(const Cube& cube, StringView role, const String& suffix, const Sql& columns,
                      const String& comment);

} // namespace cdc::cube
