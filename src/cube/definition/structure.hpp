// What cubes can be made of and sliced by.
#pragma once

#include "pg/server.hpp"

namespace cdc::cube {

struct StructureRow {
    String dimension;
    std::optional<String> hierarchy; // nothing for an attribute
    std::optional<int32> level;
    String column;
    std::optional<String> cube;
};

// The levels and other columns that the current user may read: those of each cube, and without a cube those of any
// other dimension, under each role that facts give it.
Vector<StructureRow> structure();

} // namespace cdc::cube
