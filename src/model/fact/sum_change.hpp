// What the rows that come and go do to a sum of integers or numerics.
//
// Adding and subtracting them is exact. But a sum also has the largest scale of its values, is NULL without any, and
// can't give back a NaN or an infinity. So once a value has gone, the result holds only if the old sum was finite and
// a value that is there now has at least its scale.
#pragma once

#include "model/base/cells.hpp"

namespace cdc::model {

class SumChange {
public:
    static bool is_exact_for(Oid type);

    // The change is kept in `memory`.
    void count(Cell value, Oid type, bool is_added, MemoryContext memory);

    bool is_empty() const { return net_.isnull; }

    struct Result {
        Cell sum; // of the old sum's type
        bool is_certain;
        Cell scale_needed; // otherwise, an integer: the sum holds if a value has this scale. NULL if it never does
    };
    Result applied_to(Cell old_sum, Oid type) const;

private:
    Cell net_ = {0, true};
    int largest_added_scale_ = -1;
    bool has_removed_ = false;
};

} // namespace cdc::model
