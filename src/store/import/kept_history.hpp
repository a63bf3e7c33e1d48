// Reading a history that a user has kept in a table or view.
#pragma once

#include "store/import/past_rows.hpp"
#include "store/import/period.hpp"

namespace cdc::store {

struct KeptHistory {
    Vector<int> missing_columns;      // the ordinals of the captured columns that it lacks
    int64 fingerprint = 0;            // of its rows up to the first load, in whatever order
    TimestampTz first_end = DT_NOEND; // the earliest of their ends
};

// Adds its rows that begin before the first load to `rows`, cut there and in the stored types. It reads as the current
// user, by the active snapshot.
//
// A history without open rows, as temporal_tables keeps it, leaves the present ones to the table itself. If the
// instance's source has the period's start too, its rows are added from that start on.
KeptHistory read_kept_history(const catalog::Instance& instance, Oid relation, const Period& period,
                              TimestampTz first_load, PastRows& rows);

} // namespace cdc::store
