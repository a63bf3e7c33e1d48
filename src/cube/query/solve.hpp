// Applying formulas to cells, in SQL.
#pragma once

#include "cube/query/resolved_query.hpp"

namespace cdc::cube {

// The columns of the cells are the coordinates, and then each measure under this name, counted from 0.
String measure_column(std::size_t measure);

// Common table expressions that lead from `stored`, which has the query's stored measures, to `cells`, which has
// those that were asked for and the calculated members' cells too.
Vector<Sql> solve(const ResolvedQuery& resolved, const Strings& coordinates);

} // namespace cdc::cube
