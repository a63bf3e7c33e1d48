// A worker's chores for a sink. A shipment waits for the network, so it has a transaction to itself, which holds no
// other object's lock. Where the sources are never level by themselves, a transaction before it levels them.
#pragma once

#include "control/schedule/chores.hpp"
#include "control/schedule/run.hpp"

namespace cdc::control {

// `will_be_busy` is called once the chore is known to take a while.
ChoreResult ship_piece(Run& run, const catalog::Object& sink, Timetable& timetable, FunctionRef<void()> will_be_busy);
ChoreResult level_sources(Run& run, const catalog::Object& sink, FunctionRef<void()> will_be_busy);

// Whether a worker's last try to ship has just failed, or was kept waiting and has not succeeded.
bool is_set_back(ObjectId sink);

} // namespace cdc::control
