// Erasing all values of some dropped columns from a store.
//
// The columns stay, with NULL throughout: masks go by their ordinals, and users' views may read them. So no table is
// altered, and neither writers nor readers wait.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Returns the number of versions and changes that have lost a value. The caller holds the instance's lock.
int64 purge_columns(const catalog::Instance& instance, const Set<int>& indexes);

} // namespace cdc::store
