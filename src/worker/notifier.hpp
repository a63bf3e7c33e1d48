// The notifier: a process that sends a database's notifications while its first worker is busy. It applies nothing, so
// it doesn't count towards pg_cdc.max_workers_per_database.
#pragma once

#include "worker/crew.hpp"

namespace cdc::worker {

// The launcher's part: starts one for each busy first worker whose database has consumers, if a slot is free.
void start_notifiers(const Vector<Seat>& all, TimestampTz now);

} // namespace cdc::worker
