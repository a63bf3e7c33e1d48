// Planning a scan of a pending or log table: which conditions the reader can use, and which columns it must fill.
#pragma once

#include "catalog/instance.hpp"

extern "C" {
#include "foreign/fdwapi.h"
}

namespace cdc::store {

// The instance that a foreign table belongs to. Cached.
const catalog::Instance& instance_behind(Oid foreign_table);

// A plan's fdw_private holds these lists of integers. All conditions are checked again on the rows that come out.
enum PlanPart {
    needed_columns,     // positions
    bound_strategies,   // one for each of the first fdw_exprs, which are values that hdr__lsn of a log table, or
                        // hdr__from_timestamp of a pending table, is compared with
    lookup_comparison,  // if not empty, a B-tree comparison function, and the next of fdw_exprs is the value that the
                        // first key column equals on each rescan
    open_versions_only, // not empty if only they are wanted
    through_view,       // not empty if a view leads to the table
};
// The rest of fdw_exprs are conditions on the key that hold for the whole query.

void set_planner_callbacks(FdwRoutine& routine);

} // namespace cdc::store
