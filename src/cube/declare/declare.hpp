// Declaring and redefining a cube.
#pragma once

#include "model/kind/request.hpp"

namespace cdc::cube {

// A repeated declaration changes nothing, and a different one is an error unless it passes `replace`. The next apply
// fills a new cube.
catalog::Object declare(const model::Request& request);

} // namespace cdc::cube
