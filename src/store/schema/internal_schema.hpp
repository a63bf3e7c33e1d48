// Where the internal tables go that belong to no task.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// The internal schema of the default task, which is made if it is absent; the task itself is not. Nothing if the schema
// is somebody's own, and `owner` may not have tables there.
std::optional<String> shared_internal_schema(Oid owner);

} // namespace cdc::store
