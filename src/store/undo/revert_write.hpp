// Writing the plans of an undo or a restore to their sources, as the caller.
#pragma once

#include "store/undo/revert_plan.hpp"

namespace cdc::store::revert {

// By one statement. Foreign keys are checked at its end, so the order of rows and tables can't break them. Returns how
// many rows it wrote: it leaves those that are no longer as expected.
int64 write_at_once(const Plans& plans);

// For rows that take over each other's keys or unique values: by a statement each, in an order that the constraints
// allow. Every plan must have positions. Returns the same.
int64 write_row_by_row(const Plans& plans);

// Whether a row is to take the key that another planned row has now.
bool hands_keys_on(const Plan& plan);

} // namespace cdc::store::revert
