// The audit log's entries from retained changes: one for each change.
#pragma once

#include "store/audit/wanted.hpp"

namespace cdc::store::audit {

// Visits the wanted ones of a range, in no particular order. Returns how many change rows someone has deleted.
int64 read_change_entries(const Wanted& wanted, capture::Range range, EntryVisitor visit);

} // namespace cdc::store::audit
