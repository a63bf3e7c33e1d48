// Loading and pulling a source in another database, which pg_cdc captures there.
#pragma once

#include "catalog/instance.hpp"
#include "store/remote/remote_delay.hpp"

namespace cdc::store {

// Loads the rows that the other database has applied, which its feed follows on; its source may be ahead of a
// comparison. Returns the number of rows.
int64 load_remote(const catalog::Instance& instance, Lsn lsn);

// Records each remote transaction up to the remote horizon as a local one with the same commit time and author, and
// notes whether the other database is stalled. The caller holds the instance's lock.
void pull(const catalog::Instance& instance);

} // namespace cdc::store
