// Finding out whether a worker blocks another process. These functions need no connection to a database.
#pragma once

#include "pg/server.hpp"

namespace cdc::worker {

// Whether someone holds or waits for the database's lock, to drop, rename, move or clone it.
bool is_database_lock_wanted(Oid database);

// Those of the workers whose transaction keeps the application waiting. It reads the whole lock table.
Vector<pid_t> blocking_workers(const Vector<pid_t>& workers, const Vector<pid_t>& all_workers);

} // namespace cdc::worker
