// cdc_apply, cdc_scan, cdc_reload and cdc_cleanup: the worker's steps, in the caller's transaction.
#pragma once

#include "control/schedule/run.hpp"

namespace cdc::control {

// Brings one object, with what it reads, or all that the caller owns, up to everything that has committed. Warns if
// some of that must wait for another transaction, since the lock table has no room for it.
Vector<Applied> apply_now(const std::optional<catalog::Object>& named);

// The same for a caller who commits and calls again while anything is put off. It passes over the objects in `done`,
// and adds to them. A sink is put off until what it reads has committed, so that a slow target holds up nothing else.
struct AppliedPart {
    Vector<Applied> results;
    Set<ObjectId> put_off;
};
AppliedPart apply_part(const std::optional<catalog::Object>& named, Set<ObjectId>& done);

// Applies a sink, and ships all its rows again, whoever has written under its origin. Returns their number.
int64 rebuild_sink(const catalog::Object& sink);

// Publishes the horizon, with a warning if a prepared transaction holds it back.
Lsn scan_now();

// Records the difference between a table's source and its store.
int64 reload(const catalog::Object& table, double max_deleted);

// Enforces the retentions of the caller's tables. Returns the number of changes and versions removed.
int64 clean_up_now();

} // namespace cdc::control
