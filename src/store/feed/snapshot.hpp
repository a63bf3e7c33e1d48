// Taking the snapshots with which a consumer starts: see catalog/snapshots.hpp.
#pragma once

#include "catalog/object.hpp"

namespace cdc::store {

// Refuses a current user who may not read a table's changes, or with `rows_too` its current rows.
void require_event_rights(ObjectId source, bool rows_too);

// Whether this transaction enables a table, whose changes then begin after the commit.
bool starts_at_commit(ObjectId source);

// Gives the current user's tables their first load if they lack it, and refuses any other table that does.
void prepare_snapshots(const Vector<ObjectId>& sources);

// Copies the rows that some of a consumer's tables had at its cursor. The caller holds the consumer's lock. For tables
// that start at the commit it only takes the locks, and must be called again then.
void take_snapshots(const catalog::Object& consumer, const Vector<ObjectId>& sources);

// Whether a consumer has a snapshot with rows to read, by the latest committed state.
bool has_unread_snapshot(ObjectId consumer);

// Leaves the rows of all its snapshots to cleanup. The caller holds the consumer's lock.
void abandon_snapshots(ObjectId consumer);

} // namespace cdc::store
