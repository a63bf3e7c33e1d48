// The arithmetic that generated queries need beyond SQL's own.
#pragma once

#include "pg/value.hpp"

namespace cdc::cube {

// The sum of a numeric array's elements, of which NULLs are 0 unless all are NULL.
pg::Value sum_cells(Datum cells);

// The state of the aggregate that sums the values of the last day. It lives in the aggregate's memory context.
class SumOnLast {
public:
    void add(int64 day, NullableDatum value, MemoryContext lasting);
    pg::Value result() const { return {NUMERICOID, sum_.value, sum_.isnull}; }

private:
    int64 day_ = PG_INT64_MIN;
    NullableDatum sum_{0, true};
};

} // namespace cdc::cube
