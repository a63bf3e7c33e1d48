// The last step of a restore: see catalog/restore.hpp.
#pragma once

namespace cdc::control {

// Upgrades the objects of an earlier version, gives sources the triggers that the dump left out, and makes each table
// stale that was written while the restore ran. No error here fails the restore.
void finish_restore();

} // namespace cdc::control
