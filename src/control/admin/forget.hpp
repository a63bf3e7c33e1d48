// Erasing a deleted key from everything that holds its values.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// `key` has one value for each key column, as text. Returns the number of changes, versions and model rows erased.
int64 forget(const catalog::Object& table, const Strings& key);

} // namespace cdc::control
