// What DDL means for followed schemas, apart from new tables: renaming and dropping them, and moving partitions.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// For each event of a command. Returns whether its commit may leave a table to the worker.
bool on_event_in_followed_schemas(StringView event, Node* statement);

// Last in sql_drop, since what is noted of a dropped table tells whether its instance waits for another.
void forget_dropped_in_followed_schemas();

} // namespace cdc::control
