// The entry of the event triggers, which passes each event of a DDL command to the code that follows it.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// Returns whether the command may have made work for a worker.
bool on_ddl_event(FunctionCallInfo call);

} // namespace cdc::control
