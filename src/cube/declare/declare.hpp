// Declaring and redefining a cube.
#pragma once

#include "catalog/object.hpp"

namespace cdc::cube {

// `options` are the arguments of cdc_create_cube that were given. A repeated declaration changes nothing, and a
// different one is an error unless `replace`. The next apply fills a new cube.
catalog::Object declare(const String& name, const catalog::Object& fact, catalog::Options options, bool replace);

} // namespace cdc::cube
