// One table's part of the audit log.
//
// Cleanup removes whole transactions, oldest first, so one LSN divides the log: the changes give the entries above it,
// and the versions those up to it.
//
// Changes have no index on the key, so the log of one key finds its transactions by its versions. It reads the changes
// of a small transaction, and takes the version for the one change of a large one. Only the changes that are unapplied,
// or at or below the cursor's unversioned_lsn, are searched in full.
#pragma once

#include "store/audit/wanted.hpp"

namespace cdc::store::audit {

// Visits the wanted entries in no particular order. Without `reads_changes`, the applied versions give them all.
void read_table_log(const Wanted& wanted, bool reads_changes, EntryVisitor visit);

} // namespace cdc::store::audit
