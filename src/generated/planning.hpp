// Planning and running pg_cdc's own queries over tables that users have defined or altered. The planner inlines and
// calls the functions in a table's indexes, statistics and partition key, whether or not the query has any use for
// them.
#pragma once

namespace cdc::generated {

void watch_planning();

} // namespace cdc::generated
