// Up to which instant an apply goes.
//
// A commit of this server has its LSN as its time, so an apply goes to its LSN. The commits of a remote or subscribed
// table come later than their times, and one that is older than the applied result makes the transform restate. So the
// worker holds back to the instant up to which all such tables are complete, or by a few seconds where those are quiet.
#pragma once

#include "transform/keep/side_tables.hpp"

namespace cdc::transform {

struct Reach {
    TimestampTz instant;
    TimestampTz last_commit = DT_NOBEGIN; // the time of the last one up to that instant, among those not yet read
    TimestampTz first_new = DT_NOEND;     // the earliest time of the commits that the last apply didn't know
    Lsn first_new_lsn = last_lsn;         // the lowest of their LSNs
    TimestampTz held_from = DT_NOEND;     // the earliest time of those that are left for later
    Lsn read_through;
};

// It never lies before `at_least`. `read` is Progress::read_through, and `known` the LSN of the last apply.
Reach find_reach(ObjectId transform, Lsn read, Lsn known, Lsn through, TimestampTz at_least);

// The instances that an object reads, directly or through models and the stores of transforms.
Set<ObjectId> instances_behind(const catalog::Object& object);

// Gives the instants of an apply their LSNs: ascending, unique, and within a range.
class InstantLsns {
public:
    // For instants that are their own LSNs.
    InstantLsns() = default;

    // Nothing if the range is too short.
    static std::optional<InstantLsns> within(const Vector<TimestampTz>& instants, Lsn first, Lsn last);

    Lsn of(TimestampTz instant) const { return lsns_.empty() ? instant : lsns_.at(instant); }

private:
    Map<TimestampTz, Lsn> lsns_;
};

} // namespace cdc::transform
