// Up to which instant an apply goes.
//
// A commit of this server has its LSN as its time, so an apply goes to its LSN. The commits of a remote or subscribed
// table come later than their times, and one that is older than the applied result makes the transform restate. So the
// worker holds back to the instant up to which all such tables are complete, or by a few seconds where those are quiet.
#pragma once

#include "transform/keep/side_tables.hpp"

namespace cdc::transform {

struct ApplyBound {
    TimestampTz instant;
    TimestampTz last_commit = DT_NOBEGIN; // the time of the last unread commit up to that instant
    TimestampTz first_new = DT_NOEND;     // the earliest time of the commits that the last apply didn't know
    Lsn first_new_lsn = last_lsn;         // the lowest of their LSNs
    TimestampTz held_from = DT_NOEND;     // the earliest time of the commits that are left for later
    Lsn read_through;
};

// The instant never lies before `at_least`. `read` is Progress::read_through, and `known` the LSN of the last apply.
ApplyBound find_bound(ObjectId transform, Lsn read, Lsn known, Lsn through, TimestampTz at_least);

} // namespace cdc::transform
