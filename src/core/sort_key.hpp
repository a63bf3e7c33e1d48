// Text that sorts, byte by byte, as the value that it stands for.
#pragma once

#include "core/memory.hpp"

namespace cdc {

// The sort key of a number, given as `numeric` prints it.
String decimal_sort_key(StringView number);

} // namespace cdc
