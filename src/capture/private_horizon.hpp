// A horizon for one reader, which is found without writing, and so without a worker.
#pragma once

#include "catalog/access.hpp"

namespace cdc::capture {

// What publish_horizon() would give with `go_on`, given the horizon that is published. The commits up to it are on
// disk, and any snapshot taken after the call sees them. Not for a standby, which can't tell what is still committing.
// It stays below a commit that has not ended by the deadline.
Lsn find_private_horizon(Lsn published, TimestampTz deadline);

} // namespace cdc::capture
