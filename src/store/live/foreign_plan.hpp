// Planning a scan of a pending or log table: which conditions the reader can use, and which columns it must fill.
#pragma once

#include "catalog/instance.hpp"

extern "C" {
#include "foreign/fdwapi.h"
}

namespace cdc::store {

// The instance that a foreign table belongs to. Cached.
const catalog::Instance& instance_behind(Oid foreign_table);

// A plan's fdw_private holds these lists. All conditions are checked again on the rows that come out.
enum PlanPart {
    needed_columns,     // positions
    bound_strategies,   // one for each of the bound_values
    key_operators,      // two for each of the key_values: the equality, and its B-tree comparison function,
                        // which is invalid for an array
    key_varies,         // not empty if one of the key_values may change on a rescan
    open_versions_only, // not empty if the query wants no closed version
    through_view,       // not empty if a view leads to the table
    expression_counts,  // the length of each of the lists below
};

// Its fdw_exprs are these lists, one after the other.
enum PlanExpressions {
    bound_values,      // values or arrays that the LSN is compared with, or a time that stands for the LSN
    commit_conditions, // on the LSN and the commit time, for the whole query
    key_conditions,    // on the key, for the whole query
    key_values,        // what the key's first columns equal; unless they vary, one may be an array of choices
};

inline const List* plan_part(const ForeignScan& plan, PlanPart part) {
    return static_cast<List*>(list_nth(plan.fdw_private, part));
}

List* plan_expressions(const ForeignScan& plan, PlanExpressions which);

void set_planner_callbacks(FdwRoutine& routine);

} // namespace cdc::store
