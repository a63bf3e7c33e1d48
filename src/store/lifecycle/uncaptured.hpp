// The rows of cdc.uncaptured_tables.
#pragma once

#include "pg/relation.hpp"

namespace cdc::store {

// Visits the tables that aren't captured although their schema is followed or has captured tables. The current user
// sees those that they have rights on or whose schema they own, and as a member of pg_monitor all.
void for_each_uncaptured_table(FunctionRef<void(Oid table, const String& reason)> visit);

// Those of them that a followed schema should have captured, but whose enabling has failed since an instant or longer.
Vector<QualifiedName> tables_that_fail(TimestampTz since);

} // namespace cdc::store
