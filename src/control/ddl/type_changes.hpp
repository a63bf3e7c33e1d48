// DDL on types: the past is converted with a column, and neither stands in the way of a type's change nor goes with it.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// Called at the start and at the end of each DDL command. The second returns whether it reached a captured table.
void before_type_command(Node* statement);
bool after_type_command(Node* statement);

} // namespace cdc::control
