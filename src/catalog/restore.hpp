// Knowing when a database is only half restored.
//
// A parallel restore can bring triggers and catalog rows before the data. The sign is a materialized view that is no
// member of the extension: a restore creates it early, unpopulated, and refreshes it last of all.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// The reason of a stale mark.
inline constexpr const char* written_during_restore = "it was written while a restore was running";

// False before the first object is made, during a restore or an upgrade, and after a restore of the schema alone.
bool is_in_service();

// Whether the sign exists and says no.
bool is_being_restored();

// Called before an object is made. Refuses in the middle of a restore, or if the extension awaits its update.
void put_in_service();

} // namespace cdc::catalog
