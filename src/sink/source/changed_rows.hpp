// The body of the trigger that leaves a `changed` mark for each row of a model that is written.
#pragma once

#include "pg/server.hpp"

namespace cdc::sink {

// Returns whether this is the statement's first row, and the table has a sink.
bool mark_changed_row(FunctionCallInfo call);

} // namespace cdc::sink
