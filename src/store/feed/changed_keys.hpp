// Which keys changed, and when: what a model asks of the log, without the cost of putting whole rows in order.
#pragma once

#include "pg/function.hpp"
#include "store/read/change_scan.hpp"

namespace cdc::store {

// Adds the key and the commit time of each change in a range, in no order and perhaps more than once, by the active
// snapshot. The current user must be allowed to read the log.
void list_changed_keys(const catalog::Instance& instance, capture::Range range, const pg::ResultSet& result);

} // namespace cdc::store
