// Erasing a deleted key, some of a key's past values, or a dropped column from everything that holds them.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// `key_values` has one value for each key column, as text. Each returns the number of changes, versions and model rows
// that it has removed or rewritten.
int64 forget(const catalog::Object& table, const Strings& key_values);
int64 forget_values(const catalog::Object& table, const Strings& key_values, const Strings& columns);
int64 purge_column(const catalog::Object& table, const String& column);

// Warns of each sink that has yet to repeat this transaction's erasures in its target, and is paused or in error.
void warn_of_stalled_sinks();

} // namespace cdc::control
