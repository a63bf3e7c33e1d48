// What the launcher does about workers that are running: it stops them, makes them give way, and sends them relief.
#pragma once

#include "worker/crew.hpp"

namespace cdc::worker {

// Makes the workers of a database leave at once.
void stop_workers(Oid database, TimestampTz now);

// Cancels each transaction that keeps the application waiting.
void make_workers_yield(TimestampTz now);

enum class Relief {
    settled,
    needs_launcher, // the launcher must restart, and will then find database_lent_to()
};

// Finds a worker for what waits while a database's workers are busy. It wakes an idle one, or else starts another, or
// else cancels the long work that began last.
Relief relieve_workers(const Entry& entry, TimestampTz now);

// InvalidOid unless the launcher's process is to serve a database as an extra worker.
Oid database_lent_to();

} // namespace cdc::worker
