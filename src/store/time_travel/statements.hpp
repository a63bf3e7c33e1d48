// Planning and running the statements of a session that has an instant.
//
// A plan holds no instant, so it serves them all: each run is bound to the instant at its start, also through a
// cursor's later fetches. A saved plan can still be met where it doesn't fit, as when a trigger and a query call one
// function. So each plan carries the query that it was made from, and is made again for such a run.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// The instant of the running statement that has this memory. It is finite or '-infinity'.
TimestampTz instant_of_statement(MemoryContext memory);

void watch_statements_as_of();

} // namespace cdc::store
