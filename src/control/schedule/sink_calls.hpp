// Shipping in a caller's transaction, once what a sink reads has been applied.
#pragma once

#include "control/schedule/run.hpp"

namespace cdc::control {

// Ships all pieces of the sink that a call has named, or warns of what it waits for. The caller holds the locks of the
// sink and of all that is upstream. With `takes_over`, it ships all rows again, and waiting is an error.
void ship_named(Run& run, const catalog::Object& sink, bool takes_over);

// Ships all pieces of a sink whose sources are level. Returns false if they aren't, or are no longer.
bool ship_if_level(Run& run, ObjectId sink, bool takes_over = false);

// Ships a sink that a call covers among others. One that a worker is stuck on, or has just failed to ship, is left to
// the worker.
void ship_in_passing(Run& run, const catalog::Object& sink);

} // namespace cdc::control
