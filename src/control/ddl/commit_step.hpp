// The step at the commit of a transaction that ran DDL. Only then is it known which table has which name and which key.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// Registers the transaction callbacks. Those of capture must be registered already: the server calls the latest first,
// and the step must come before the transaction takes its LSN. `on_work` tells a worker that a store has become stale.
void watch_ddl_commits(void (*on_work)());

// Takes the step ahead of time for a table that the current user is about to enable, perhaps under a name.
void settle_before_enabling(Oid table, const std::optional<String>& instance_name);

} // namespace cdc::control
