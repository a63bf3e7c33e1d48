// The order in which a script makes objects.
#pragma once

#include "catalog/object.hpp"

namespace cdc::definitions {

// Each object after those of the list that it needs, and otherwise by kind and name. So the order doesn't depend on
// when the objects were made.
Vector<catalog::Object> in_order_of_making(Vector<catalog::Object> objects);

} // namespace cdc::definitions
