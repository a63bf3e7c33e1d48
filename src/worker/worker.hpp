// A worker: it runs a database's schedule, one transaction at a time.
#pragma once

#include "worker/crew.hpp"

namespace cdc::worker {

// Connects to a database for which a worker was requested, and returns when the process should exit.
void serve(Oid database, Role role);

} // namespace cdc::worker
