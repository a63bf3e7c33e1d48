// The way from a table that has a capture trigger to its change table.
#pragma once

#include "capture/change_table.hpp"

namespace cdc::capture {

struct Route {
    catalog::Instance instance;
    ChangeLayout layout;
    Vector<int> positions; // of each stored column in the table; -1 for a dropped one
    Oid file = InvalidOid; // of the change table
    bool has_virtual_columns = false;
    bool is_direct = true; // the stored columns are the table's first ones, in order

    // False if the table's columns were changed while event triggers were off, so that rows can't be stored.
    bool fits = true;
};

// The instance that captures a table, directly or as a partition; 0 if there is none. Of several, it is the one whose
// triggers are in use, or else the topmost.
ObjectId instance_of(Oid table);

// Locks the change table for writing. The route is valid for a statement, and null if the table isn't captured. It is
// also null, and the table becomes stale, during a restore or a suspension and if the table's columns don't fit.
const Route* route_from(Relation table);

} // namespace cdc::capture
