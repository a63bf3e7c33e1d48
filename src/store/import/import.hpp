// Putting a history that a user has kept in front of a store's own.
#pragma once

#include "catalog/object.hpp"
#include "store/import/period.hpp"

namespace cdc::store {

// Reads `relation` as the current user. The caller holds the table's lock. Returns the number of versions, which is 0
// if nothing has changed.
int64 import_history(const catalog::Object& table, Oid relation, const PeriodNames& names);

} // namespace cdc::store
