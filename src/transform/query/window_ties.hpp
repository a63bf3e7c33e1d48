// Giving the rows of a window one order, where a function's result depends on that.
#pragma once

#include "transform/query/keys.hpp"

namespace cdc::transform {

void break_window_ties(const tree::Level& level, Keys& keys);

// In a query that has been through that: the window whose order the peers of another are to have, since its frame
// depends on their being peers. Null if there is none. Both must be in one SELECT, which then sorts only once.
const WindowClause* companion_of(const Query* query, const WindowClause& window);

} // namespace cdc::transform
