// The settings that a worker runs under.
#pragma once

#include "pg/server.hpp"

namespace cdc::worker {

// Connects as the bootstrap superuser, and overrides the defaults that were meant for the application.
void connect_to(Oid database);

// Connects as a job's owner. The server refuses a role that can't log in, so then the process gives up the superuser's
// rights for the owner's, and pg::Transactions keeps the job from taking them back.
void connect_as(Oid database, Oid owner, bool can_log_in);

// What ALTER DATABASE SET has stored for this database, as "name=value". A session reads these settings only when it
// connects.
Strings database_settings();

// Whether settings from database_settings() turn pg_cdc.background off.
bool turn_background_off(const Strings& settings);

} // namespace cdc::worker
