// Changing the options of tasks and captured tables.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// Changes an option of one of the current user's objects. No value removes the option, where that has a meaning.
void alter(const catalog::Object& object, const String& option, const std::optional<String>& value);

} // namespace cdc::control
