// Restating writes versions to a transform's store that none of its changes speaks of. A reader that stood before them
// can't find them by the commits.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The LSN up to which a store may have such versions; no_lsn for any other object.
Lsn restated_through(ObjectId object, Snapshot snapshot);

// Whether a model that stands at an LSN reads such a store.
bool is_behind_restating(ObjectId model, Lsn position, Snapshot snapshot);

// Whether a store has restated versions between two LSNs, by the active snapshot. It may read the whole store.
bool has_restated_versions(ObjectId object, Lsn after, Lsn through);

} // namespace cdc::store
