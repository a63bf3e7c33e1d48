// Change rows that have no commit row, which no reader would ever find. Only an outside hand makes them: a DELETE on
// cdc.commits, or a pg_repack of it under version 0.1.0.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Looks at the last pages of the change table, and at as many others. The clock chooses those, so that repeated
// calls come to every page.
bool has_orphans(const catalog::Instance& instance);

// Reads the whole change table. The caller holds the instance's lock, and goes on to compare the source.
void remove_orphans(const catalog::Instance& instance);

} // namespace cdc::store
