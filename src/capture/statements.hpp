// The hooks on statements. They let one that changes many rows write its changes in batches, and follow its actors.
#pragma once

#include "pg/server.hpp"

namespace cdc::capture {

void watch_statements();

} // namespace cdc::capture
