// Importing a table's past, which its models then gain.
#pragma once

#include "catalog/object.hpp"
#include "store/import/period.hpp"

namespace cdc::control {

// Returns the number of versions. Only the table's owner may call it.
int64 import_history(const catalog::Object& table, Oid relation, const store::PeriodNames& names);

} // namespace cdc::control
