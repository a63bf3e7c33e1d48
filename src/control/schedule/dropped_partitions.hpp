// Forgetting the partitions that a table has lost, which waits for the models that read it.
#pragma once

#include "store/load/sweep.hpp"

namespace cdc::control {

// Returns whether another piece can follow now. The caller holds the instance's lock.
bool forget_dropped_partitions(const catalog::Instance& instance, store::Pace pace);

} // namespace cdc::control
