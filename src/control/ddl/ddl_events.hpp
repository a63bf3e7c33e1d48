// The event triggers: they find which instances and models a DDL command touches, and have them follow.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// Returns whether the command may have made work for a worker.
bool on_ddl_event(FunctionCallInfo call);

} // namespace cdc::control
