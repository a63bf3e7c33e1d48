// What ordinary backends ask of the launcher, which gives a worker to each database that has use for one.
#pragma once

#include "pg/server.hpp"

namespace cdc::worker {

// From _PG_init, after the settings are defined. Registers the launcher if the library is
// preloaded; otherwise the first wake() starts the launcher.
void initialize();

// Says that this database has use for a worker. Nearly free, never waits and never raises.
void wake();

// As wake(), for a transaction that leaves a change to apply. If all workers are busy, that calls for another.
void wake_for_change();

// As wake_for_change(), but an idle worker is woken too, once this transaction has committed and a worker can see what
// it did.
void wake_at_commit();

// Why this database has no running worker. Empty if a worker is running.
String absence();

// The same, but also empty where no worker is to be expected: on a standby, while one starts, and while the database
// waits for its turn, unless it has done so since before `overdue`.
String lasting_absence(TimestampTz overdue);

} // namespace cdc::worker
