// Letting joins reach the indexes under a transform's as-of function.
//
// The function is a union of the history view and of computed rows. The planner pushes a join into a branch of a union
// only if that has no WHERE, and the view has one, which hides the deletes.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// Moves the view's WHERE above the union, in a query that the planner has yet to flatten. The query gives the same rows
// afterwards; one of any other shape stays as it is.
void lift_history_filter(Query* query);

} // namespace cdc::store
