// The subquery that stands in for one captured table. It has the table's columns at their own numbers, so that the
// query around it stays as it is.
//
// It reads the store with the owner's rights, as a generated view does, but obeys the policies that the server has
// chosen for the table itself. A column without a past raises its error only when it is evaluated, so the planner's
// removal of unused columns decides which ones count.
#pragma once

#include "store/past/past_request.hpp"

namespace cdc::store {

// `depth` counts the queries from the rewritten one down to that which reads the table. `policies` are conditions over
// the table's columns as relation 1. The caller has locked the table.
Query* past_rows(Oid table, List* policies, const PastRequest& request, int depth, PastDependencies& dependencies);

} // namespace cdc::store
