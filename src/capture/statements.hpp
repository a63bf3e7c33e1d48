// The hooks on statements. They batch the changes of a statement that writes many rows, and follow its actors.
#pragma once

#include "pg/server.hpp"

namespace cdc::capture {

void watch_statements();

} // namespace cdc::capture
