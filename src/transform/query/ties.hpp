// Where SQL leaves the order of rows to the plan and the result depends on it, a transform's query gets one order.
#pragma once

#include "transform/query/keys.hpp"

namespace cdc::transform {

// Completes the orders of DISTINCT ON, LIMIT, ARRAY(), windows and aggregates, and drops those that decide nothing.
void break_ties(Query* query, Keys& keys);

} // namespace cdc::transform
