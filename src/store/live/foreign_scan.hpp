// The foreign-data wrapper behind the pending and log tables. Being tables, they have the server's own privileges.
#pragma once

#include "store/live/foreign_plan.hpp"

namespace cdc::store {

FdwRoutine* make_foreign_routine();

// Visits the rows of an instance's current table that a query's pending rows stand in for. The query is known by its
// memory. False if it has no scan of that pending table.
bool visit_replaced_rows(MemoryContext query, ObjectId instance, FunctionRef<void(const ItemPointerData&)> visit);

} // namespace cdc::store
