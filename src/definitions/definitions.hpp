// Objects as the scripts that make them.
#pragma once

#include "core/memory.hpp"

namespace cdc::definitions {

// The calls that make an object, or that follow the schema of this name. An error unless the current user owns it.
String definition_of(const String& name);

// The calls for all that the current user owns, in an order in which they can run.
String export_all();

} // namespace cdc::definitions
