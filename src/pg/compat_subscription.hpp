// What a worker of logical replication knows about the transaction that it is committing.
#pragma once

#include "pg/value.hpp"

namespace cdc::pg::compat {

// The name of the subscription that this process works for; null in any other process.
const char* own_subscription();

// When the publisher committed or prepared the transaction that such a worker is now committing or preparing. The first
// copy of a table has no such time.
std::optional<TimestampTz> publishers_time();

} // namespace cdc::pg::compat
