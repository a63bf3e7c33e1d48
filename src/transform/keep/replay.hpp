// Evaluating a query at each commit of a period.
//
// Where the query fails as a whole, the period is halved until the instant is found. That instant is bad for all keys,
// and so is each later one until the query can be evaluated from scratch.
#pragma once

#include "transform/keep/events.hpp"

namespace cdc::transform {

// A query for the distinct instants of a period at which an input changed, as hdr__time.
Sql change_instants(const ResolvedQuery& query, Period period);

// Runs an evaluation in a subtransaction. Returns its error if the data is to blame, and raises any other.
ErrorData* try_evaluating(FunctionRef<void()> evaluate);

class Replay {
public:
    Replay(const ResolvedQuery& query, Vector<Oid> totals, Events& events);

    // Lists the result of an instant, and sets the running totals to it.
    void start(TimestampTz instant);

    // The running totals are at the period's start, unless that instant is bad.
    void advance(Period period);

private:
    bool try_advance(Period period);
    void advance_by_parts(TimestampTz after, std::span<const TimestampTz> instants);

    const ResolvedQuery& query_;
    Vector<Oid> totals_;
    Events& events_;
};

} // namespace cdc::transform
