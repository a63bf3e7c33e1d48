// Following what a DDL command has done to tables, indexes and partitions. dropped_objects.hpp has what it has dropped.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// For the events table_rewrite and ddl_command_end. Each returns whether the command may have made work for a worker.
bool on_rewrite(Node* statement);
bool after_command(Node* statement);

} // namespace cdc::control
