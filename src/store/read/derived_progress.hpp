// How far the store of a transform is complete. Its changes get the LSNs of its inputs' commits, so unlike any other
// store it gains changes below the horizon.
#pragma once

#include "catalog/cursor.hpp"

namespace cdc::store {

// The lowest LSN at which the store may still gain a change, by the commit rows that the snapshot `commits` sees.
// last_lsn if it has all; no_lsn before its first fill.
Lsn first_unapplied_lsn(ObjectId store, Snapshot snapshot, Snapshot commits);

// The LSN up to which the store is complete, which is not above the horizon. Nothing before its first fill.
std::optional<Lsn> derived_bound(ObjectId store, Lsn horizon, Snapshot snapshot);

// The first instant at which its versions may differ from the transform's query over the inputs, as a snapshot of this
// transaction sees those. Infinite if there is none.
TimestampTz first_unapplied_instant(ObjectId store, Snapshot snapshot);

// The same for a hub, link or satellite that a transform reads.
TimestampTz first_unapplied_in_vault(ObjectId model, Snapshot snapshot);

// Notes in the store's cursor the first instant that a transform with `every` has yet to evaluate.
void set_next_instant(catalog::Cursor& cursor, std::optional<TimestampTz> instant);

} // namespace cdc::store
