// The pg_cdc.* settings.
#pragma once

#include "pg/server.hpp"

namespace cdc::settings {

extern bool background;              // whether workers serve this database
extern int max_workers;              // how many databases have a worker at one time
extern int max_workers_per_database; // how many workers one of those databases has at most
extern bool inline_capture;          // see capture/inline_capture.hpp
extern bool live_scan;               // see store/live/live_scan.hpp
extern char* actor;                  // who the application says is making this change
extern uint64 actor_version;         // rises whenever the actor is set
extern void (*before_actor_changes)();

void define();

} // namespace cdc::settings
