// Mending a stale table that triggers capture, by comparing the keys that its marks name.
#pragma once

#include "store/load/sweep.hpp"

namespace cdc::store {

// Returns whether another piece can follow now. While a trigger is off the table would go stale again at once, so only
// a user's call compares it then. The caller holds the instance's lock.
bool mend(ObjectId instance, Pace pace);

} // namespace cdc::store
