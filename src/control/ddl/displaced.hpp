// The instances that ended because another one moved to their table. Each keeps an earlier copy of that table.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// The instances that an instance has displaced, and the instances that those had displaced before.
Vector<catalog::Object> displaced_by(ObjectId id);

} // namespace cdc::control
