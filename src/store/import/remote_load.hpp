// The first load of a source in another database.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Loads what the other database has applied, which its feed follows on; its source may be ahead of a comparison. That
// is its retained history if both keep one, and otherwise its current rows. Returns the number of rows that exist.
int64 load_remote(const catalog::Instance& instance, Lsn lsn);

} // namespace cdc::store
