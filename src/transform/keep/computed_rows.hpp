// A transform's rows at an instant that it has yet to apply: its plain query over the inputs' live history.
#pragma once

#include "pg/function.hpp"

namespace cdc::transform {

// Adds the rows, with store::derived_columns(), by the active snapshot. It checks the current user's right to the
// history, runs as the transform's owner, and writes nothing.
void compute_rows(ObjectId store, TimestampTz instant, const pg::ResultSet& result);

} // namespace cdc::transform
