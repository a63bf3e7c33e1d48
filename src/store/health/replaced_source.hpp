// Dating the difference between a replaced table and its successor.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// For the commit that has moved an instance to another table; it does nothing for other instances, and raises no error.
// It records the difference if that is quick. Otherwise the time until the next comparison is a gap, so that nobody
// takes the old table's rows for those of that time.
void date_takeover(ObjectId id);

} // namespace cdc::store
