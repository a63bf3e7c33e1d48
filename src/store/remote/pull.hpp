// Pulling the changes of a source in another database, which pg_cdc captures there.
#pragma once

#include "catalog/instance.hpp"
#include "store/remote/remote_delay.hpp"

namespace cdc::store {

// Records each remote transaction up to the remote horizon as a local one with the same commit time and author, and
// notes whether the other database is stalled. The caller holds the instance's lock.
void pull(const catalog::Instance& instance);

} // namespace cdc::store
