// The queries that make the rows of a cube's tables, from facts or from finer cells.
#pragma once

#include "cube/maintain/tables.hpp"

namespace cdc::cube {

struct Source {
    static Source facts(const Sql& relation) { return {relation, std::nullopt}; }
    static Source cells(const Cuboid& cuboid) { return {pg::name_of(cuboid.table), cuboid.dimensions}; }

    Sql relation;
    std::optional<Combination> dimensions; // nothing for facts
    Sql condition = "true";                // on the relation as `r`
};

// The keys of a table, and then its values.
Strings stored_columns(const Cube& cube, Combination dimensions);

// A query for the stored_columns(), in the order of the keys. It takes the signs from the cube's signs tables.
Sql roll_up(const Cube& cube, const Source& source, Combination dimensions);

} // namespace cdc::cube
