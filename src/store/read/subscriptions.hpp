// How far the subscriptions that write to a table have come.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// The instant up to which no subscription can bring a table a change beyond those at or below `through`, which the
// horizon has reached. Nothing if none of the database's subscriptions has written to the table.
std::optional<TimestampTz> replicated_through(ObjectId table, Lsn through);

} // namespace cdc::store
