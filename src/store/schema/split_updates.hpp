// When a key gains a column, each retained update of that column becomes a delete and an insert with one sequence
// number.
#pragma once

namespace cdc::store {

// The option that an instance has once that has happened. No call declares it.
inline constexpr const char* has_split_updates = "has_split_updates";

} // namespace cdc::store
