// Rows arrive in the order of a sorted subquery, and queries rely on that although SQL doesn't promise it.
#pragma once

#include "transform/query/tree.hpp"

namespace cdc::transform {

// Gives that order to an aggregate or a window of a query, if it has none.
void add_arrival_order(const tree::Level& level, List*& clauses, List*& targets);

// Likewise to the query's result.
void keep_arrival_order(const tree::Level& level);

} // namespace cdc::transform
