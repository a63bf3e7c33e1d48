// History must not stand in the way of DDL on the types of its columns, so those turn to built-in types beforehand.
#pragma once

#include "pg/server.hpp"

namespace cdc::apply {

// Called at the start and at the end of each DDL command. The second returns whether it reached a captured table.
void before_type_command(Node* statement);
bool after_type_command(Node* statement);

} // namespace cdc::apply
