// When the health of captured tables is checked: see store/health/health.hpp.
#pragma once

#include "catalog/access.hpp"

namespace cdc::control {

// A table that fails the check, or can't be checked, becomes stale.
void check_table(ObjectId table);

// Checks a few tables, so that the cost doesn't grow with their number. Each call goes on where the last one stopped.
void check_next_tables();

} // namespace cdc::control
