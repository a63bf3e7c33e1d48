// Shipping what the change log doesn't show of a store's past, key by key. Each returns the number of rows sent.
#pragma once

#include "pg/row_store.hpp"
#include "sink/ship/link.hpp"

namespace cdc::sink {

// Follows and takes a store's `changed` marks, whose keys have been restated. `ship_changes` ships the change log.
int64 ship_restated_keys(ObjectId sink, const Link& link, const Sql& is_copied, FunctionRef<int64()> ship_changes);

// Follows and takes the `departed` marks. The target has all else of the store.
int64 ship_departed_versions(ObjectId sink, const Link& link);

// Follows the `relabel` marks that the link's layout doesn't record as followed.
void relabel_keys(ObjectId sink, const Link& link);

} // namespace cdc::sink
