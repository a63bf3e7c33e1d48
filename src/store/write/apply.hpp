// Moving changes into the current and prior tables.
#pragma once

#include "capture/commit_log.hpp"
#include "catalog/instance.hpp"

namespace cdc::store {

// Applies a range and moves the cursor to its end. The caller holds the instance's lock. Returns the number of changes.
int64 apply_changes(const catalog::Instance& instance, capture::Range range);

} // namespace cdc::store
