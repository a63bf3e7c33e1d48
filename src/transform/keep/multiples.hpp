// Evaluating a query at each multiple of `every`.
#pragma once

#include "transform/keep/events.hpp"

namespace cdc::transform {

struct Multiples {
    Vector<TimestampTz> instants;
    TimestampTz next = DT_NOEND; // the first one after the period
};

// The multiples in a period, in the query's time zone. They count from 1 January 2001, as the dates of a PIT table do.
Multiples multiples_in(const ResolvedQuery& query, const Interval& every, Period period);

// The last multiple that is not after an instant.
TimestampTz multiple_before(const ResolvedQuery& query, const Interval& every, TimestampTz instant);

// The plain query at an instant. The multiple before the inputs' history begins has their first rows, as in a PIT
// table.
Sql result_at(const ResolvedQuery& query, TimestampTz instant);

// The first multiple at or after each change that the inputs have had since an instant.
Vector<TimestampTz> with_changes(const ResolvedQuery& query, TimestampTz since, const Vector<TimestampTz>& multiples);

// Lists the result of the first instant, and for each later one the keys that differ.
void evaluate_at(const ResolvedQuery& query, const Vector<TimestampTz>& instants, Events& events);

} // namespace cdc::transform
