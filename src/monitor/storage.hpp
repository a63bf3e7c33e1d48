// The rows of cdc.storage. It goes by the files, since the server's functions for sizes wait for a lock on each table.
#pragma once

#include "catalog/object.hpp"

namespace cdc::monitor {

struct StoredPart {
    String name;
    String kind;
    String part;
    int64 bytes;
};

// For each captured table and model that the current user may read; for a monitor, all.
Vector<StoredPart> stored_parts();

} // namespace cdc::monitor
