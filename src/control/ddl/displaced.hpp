// The instances that ended because another one moved to their table. Each keeps an earlier copy of that table.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// Those that an instance has displaced, and those that they had.
Vector<catalog::Object> displaced_by(ObjectId id);

} // namespace cdc::control
