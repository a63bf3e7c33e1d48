// What a member of pg_monitor is told: the state of every object, but no value from a table. Any message of an error
// may quote such values, so a monitor gets its SQLSTATE instead.
#pragma once

#include "control/status/states.hpp"

namespace cdc::control {

// Whether the current user has the rights of pg_monitor.
bool is_monitor();

// What stands in for the message of an error.
String error_without_values(StringView sqlstate);

// The state of a table or model, with only such text as is known to hold no value.
State without_values(State state, ObjectId id);

} // namespace cdc::control
