// How far the subscriptions that write to a table have come.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// The instant up to which no subscription can bring some tables a change beyond those at or below `through`, which
// the horizon has reached. DT_NOEND if none of the database's subscriptions has written to them.
TimestampTz replicated_through(const Set<ObjectId>& tables, Lsn through, Snapshot snapshot);

} // namespace cdc::store
