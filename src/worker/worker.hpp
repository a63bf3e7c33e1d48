// A database's worker: it runs the schedule, one transaction at a time.
#pragma once

#include "pg/server.hpp"

namespace cdc::worker {

enum class Supervision {
    by_launcher,
    by_itself, // the launcher's own process serves the database, since the server has no other slot
};

// Connects to a database for which a worker was requested, and returns when the process should exit.
void serve(Oid database, Supervision supervision);

} // namespace cdc::worker
