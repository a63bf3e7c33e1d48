// Giving each version and change its own copy of a shared value again, for a conversion that needs whole rows.
#pragma once

#include "store/schema/shared_values.hpp"

namespace cdc::store {

// Writes the omitted values into the unapplied changes, and those of `columns` into the applied changes and the closed
// versions too. These columns are then no longer shared. The caller holds the store exclusively, with its views stubs.
void complete_rows(const catalog::Instance& instance, const Vector<SharedColumn>& columns);

} // namespace cdc::store
