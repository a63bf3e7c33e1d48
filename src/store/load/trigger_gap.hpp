// The time in which a table's capture triggers were off is a gap, like that in which it was disabled.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Begins that gap at the first stale mark about the triggers, if there is one. Call it before the marks are cleared,
// since until then they keep readers from that time.
void keep_trigger_gap(const catalog::Instance& instance);

} // namespace cdc::store
