// Erasing from the instances that captured a table under an earlier name, before another instance moved to it.
//
// A followed schema makes such an instance for a migration's new table, unasked, and it keeps a copy of the rows.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// The arguments are those that `table` itself has accepted. Each function returns the number of rows that it has
// removed or rewritten. It is an error if one of the displaced instances can't erase.
int64 forget_in_displaced(const catalog::Object& table, const Strings& key_values,
                          const std::optional<Strings>& columns);
int64 purge_in_displaced(const catalog::Object& table, const String& column);

} // namespace cdc::control
