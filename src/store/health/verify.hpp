// Checking a store against its source and against itself.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Reports each key whose live row differs from the source's, whose periods don't tile, or whose versions differ from
// its retained changes, all in one snapshot.
void verify(const catalog::Instance& instance, FunctionRef<void(const String& key, const String& problem)> report);

} // namespace cdc::store
