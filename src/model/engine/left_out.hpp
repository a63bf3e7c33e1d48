// Counting the live source rows that a model leaves out although they pass its filter. The counts are in its state.
#pragma once

#include "model/engine/plan.hpp"

namespace cdc::model {

inline constexpr const char* keyless_rows_state = "keyless_rows";
inline constexpr const char* displaced_rows_state = "displaced_rows";

int64 noted_count(const catalog::Options& state, const char* name);
void note_count(catalog::Options& state, const char* name, int64 count);

// Brings the number of rows without a business key to the end of an extent. The caller saves the plan.
void count_keyless_rows(Plan& plan, const Extent& extent);

} // namespace cdc::model
