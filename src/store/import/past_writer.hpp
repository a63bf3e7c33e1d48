// Turning the rows of a history that was kept elsewhere into versions that tile, in front of those that a store has.
//
// A gap between two rows, or a last end, becomes a delete, and equal neighbours become one version. A key's rows are
// cut at its first known version, or at the first load if that is earlier. Where the last row reaches that version, the
// version takes its start if they are equal, and otherwise becomes an update. So an `L` stays a key's first version.
//
// All of them have the first load's LSN, which is below that of any change.
#pragma once

#include "store/import/past_rows.hpp"

namespace cdc::store {

struct PastWritten {
    int64 versions = 0;
    int64 live_keys = 0;          // that were left with an open version which is no delete
    TimestampTz began = DT_NOEND; // the earliest start
};

struct PastTarget {
    const catalog::Instance& instance;
    Lsn lsn;
    TimestampTz first_load; // no row ends later; infinity if the rows are the first load
    String origin;          // what errors call the history
};

// Refuses an overlap. Runs as the instance's owner, and reads by the active snapshot.
PastWritten write_past(const PastTarget& target, PastRows& rows);

} // namespace cdc::store
