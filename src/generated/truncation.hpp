// The trigger that tells pg_cdc of a TRUNCATE of a table that it maintains. No event trigger fires for that command.
#pragma once

#include "pg/server.hpp"

namespace cdc::generated {

inline constexpr const char* truncation_trigger = "pg_cdc_truncate";

bool is_watched(Oid table);

// Does nothing for a relation that is no table, or that has the trigger.
void watch_truncation(Oid relation);

// For a table that pg_cdc leaves to its owner.
void unwatch_truncation(Oid relation);

} // namespace cdc::generated
