// Holding a store's versions against its retained changes.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Reports each applied transaction of a key whose version is missing or has other values, each version that a
// transaction closed with other values than it replaced, and each version in that range that no transaction made. It
// reads by the active snapshot.
void verify_changes(const catalog::Instance& instance,
                    FunctionRef<void(const String& key, const String& problem)> report);

} // namespace cdc::store
