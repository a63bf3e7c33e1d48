// Moving changes into the current and prior tables.
#pragma once

#include "capture/commit_log.hpp"
#include "catalog/instance.hpp"

namespace cdc::store {

// Above the cursor's unversioned_lsn, an applied transaction with more change rows than this has changed each key once.
inline constexpr int64 large_commit_rows = 500;

// Applies a range and moves the cursor to its end. The caller holds the instance's lock. Returns the number of changes.
int64 apply_changes(const catalog::Instance& instance, capture::Range range);

} // namespace cdc::store
