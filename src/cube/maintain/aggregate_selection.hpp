// Which aggregates a cube stores.
#pragma once

#include "cube/definition/definition.hpp"

namespace cdc::cube {

// Every combination of the optimized dimensions or, if there are too many, those that save the most rows. Judged by the
// cube's own table, which has `rows` rows.
Vector<Combination> choose_aggregates(const Cube& cube, int64 rows);

} // namespace cdc::cube
