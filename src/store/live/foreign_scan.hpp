// The foreign-data wrapper behind the pending and log tables. Being tables, they have the server's own privileges.
#pragma once

#include "store/live/foreign_plan.hpp"
#include "store/live/replaced_rows.hpp"

namespace cdc::store {

FdwRoutine* make_foreign_routine();

// A query's scans of an instance's pending table. The query is known by its memory.
Vector<PendingScan*> pending_scans(MemoryContext query, ObjectId instance);

} // namespace cdc::store
