// Finding what a user means by a name.
#pragma once

#include "catalog/object.hpp"

namespace cdc::catalog {

// An object by its name in cdc.status, or by the name of its source or table. An error if there is none.
// Formats and flows are often called after a table, which then comes first, unless their kind is among those `wanted`.
Object find_named(const String& name, std::span<const char* const> wanted = {});

// The same, where only a captured table will do: a consumer or a task that is called after it doesn't hide it.
// A transform's name stands for its store.
Object find_table(const String& name);

// The same for an `action` that only a table with rows of its own allows, such as "reload". It refuses a transform.
Object find_own_table(const String& name, const char* action);

} // namespace cdc::catalog
