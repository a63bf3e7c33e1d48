// Putting the reader's policies into the plan of a protected view.
//
// The planner asks each function call whether it has a simpler form, before it plans the subqueries of a condition.
// cdc.is_visible() answers with the source's policies over the stored columns. So they are planned and run as on the
// source, and no view depends on the source or on a policy.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "nodes/supportnodes.h"
}

namespace cdc::store {

// What replaces a call of cdc.is_visible(). Null if the call is not a view's.
Node* expand_policies(const SupportRequestSimplify& request);

// If it is set, it gives what takes the place of the policies' condition in a plan.
extern Node* (*adapt_view_policies)(Node* condition);

} // namespace cdc::store
