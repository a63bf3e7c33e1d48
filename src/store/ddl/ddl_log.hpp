// cdc.ddl_history. It holds the one statement that changed a table, since its neighbours may hold secrets.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// Adds the running command, whose parse tree an event trigger was given, and the login role that runs it.
void log_ddl(ObjectId id);

// Makes a command the running one while `follow` runs.
void with_running_command(Node* statement, FunctionRef<void()> follow);

// Version 0.1.0 logged all that the client had sent. This leaves the statements that can change a table.
void trim_ddl_log(ObjectId id);

} // namespace cdc::store
