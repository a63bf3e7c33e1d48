// The rows of cdc.uncaptured_tables.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// Visits the tables that aren't captured although their schema is followed or has captured tables. The current user
// sees those that they have rights on or whose schema they own, and as a member of pg_monitor all.
void for_each_uncaptured_table(FunctionRef<void(Oid table, const String& reason)> visit);

} // namespace cdc::store
