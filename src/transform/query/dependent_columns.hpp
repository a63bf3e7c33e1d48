// GROUP BY may leave out the columns that depend on a primary key, but an input has none.
#pragma once

#include "transform/query/tree.hpp"

namespace cdc::transform {

// Adds those columns to each GROUP BY of a query.
void group_by_dependent_columns(Query* query);

} // namespace cdc::transform
