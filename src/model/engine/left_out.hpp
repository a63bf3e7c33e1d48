// Counting the live source rows that a model leaves out although they pass its filter. The counts are in its state.
#pragma once

#include "model/engine/plan.hpp"

namespace cdc::model {

// Brings the number of rows without a business key to the end of an extent. The caller saves the plan.
void count_keyless_rows(Plan& plan, const Extent& extent);

} // namespace cdc::model
