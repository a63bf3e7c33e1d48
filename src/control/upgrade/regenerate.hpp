// Giving the generated views and functions the definitions of this version, once the extension is updated.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// It first upgrades what an earlier version stored for the object. Names, grants and users' views over them stay, and
// no row is touched.
void regenerate(const catalog::Object& object);

// Does so for the objects of an earlier version that a restore has brought. One that fails is left, with a warning.
void upgrade_outdated();

} // namespace cdc::control
