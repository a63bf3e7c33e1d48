// The times of which a store lacks values: before a column's values were first read, and while capture was off.
//
// A gap ends with the next comparison. Until then a NULL in its column may stand for any value, and so does a NULL in a
// version that has not outlasted the gap.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

struct Gap {
    static constexpr int whole_table = 0;

    int ordinal; // of the column, or whole_table
    Lsn began;   // when the column was added to the store, or capture stopped
    Lsn ended;   // last_lsn while the gap is open
};

// In the order in which they began.
Vector<Gap> gaps_of(ObjectId instance);
Vector<Gap> gaps_of(ObjectId instance, Snapshot snapshot);

void begin_gap(const catalog::Instance& instance, int ordinal);

// Notes that imported versions lack a column. Returns false if the column has a gap already, which covers all that is
// earlier.
bool add_past_gap(ObjectId instance, const Gap& gap);

// Ends the open gaps, after a comparison. If its changes take their LSN at the commit, so does the end.
void end_gaps(ObjectId instance, bool at_commit);

} // namespace cdc::store
