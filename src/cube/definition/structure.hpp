// What cubes can be made of and sliced by.
#pragma once

#include "pg/server.hpp"

namespace cdc::cube {

struct StructureRow {
    String dimension;
    std::optional<String> hierarchy; // nothing for an attribute
    std::optional<int32> level;
    String column;
};

// The levels and other columns of the dimensions that the current user may read, under each role that facts give them.
Vector<StructureRow> structure();

} // namespace cdc::cube
