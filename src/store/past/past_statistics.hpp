// Statistics for the subquery of a table's past. The planner has none for a union, and would take each of its columns
// to have 200 values, which misjudges every join and grouping.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// Has the planner use the statistics of a captured table for the subquery's columns of the same names.
void lend_statistics(RangeTblEntry* subquery, Oid table);

} // namespace cdc::store
