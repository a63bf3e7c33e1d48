// Putting live scans into plans.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// `is_live` is the body of cdc.is_live().
void offer_live_scans(PGFunction is_live);

} // namespace cdc::store
