// The audit log's entries from applied versions: one for what a transaction did to a key, all in all.
#pragma once

#include "store/audit/wanted.hpp"

namespace cdc::store::audit {

// Visits those up to an LSN that have the wanted key, times and LSN, in no particular order. If `any_author`, the
// request's login and actor don't count.
void read_version_entries(const Wanted& wanted, Lsn through, bool any_author, EntryVisitor visit);

} // namespace cdc::store::audit
