// How far a consumer can read at this moment, and waiting until that is further.
#pragma once

#include "capture/commit_log.hpp"

namespace cdc::store {

// Whether one of the instances has changes in a range. Those of open and prepared transactions count.
bool has_changes(const Vector<ObjectId>& instances, capture::Range range);

// The highest LSN up to which all of the instances have all their changes, by the active snapshot.
Lsn common_max_lsn(const Vector<ObjectId>& instances, Lsn horizon);

// Calls `read` until it says that it has found something, or `wait` microseconds have passed. The active snapshot sees
// all up to the horizon that `read` gets. Under READ COMMITTED on a primary, that includes every commit so far, whether
// or not a horizon has been published for it. What `read` locks or allocates is released after each call.
void read_when_ready(ObjectId consumer, int64 wait, FunctionRef<bool(Lsn horizon)> read);

} // namespace cdc::store
