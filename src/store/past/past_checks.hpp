// What must hold for a table to be read at an instant. A plan outlasts a change of the role, of the rights and of the
// instant, so it makes these checks each time that it runs.
#pragma once

#include "store/past/relation_past.hpp"

namespace cdc::store {

// Refuses a table that has no history, and a role that may read neither of its history views.
const RelationPast& require_history_right(Oid table, Oid role);

// Refuses an instant before an instance's retained history, and any instant before its first load.
void require_history(ObjectId instance, TimestampTz instant);
[[noreturn]] void refuse_instant(ObjectId instance, TimestampTz instant, TimestampTz start);

// The same for a transform, whose query can be computed before its first fill too.
void require_derived_history(ObjectId store, TimestampTz instant);

// Refuses a current user who could not read all of a transform's rows from its history, were they applied.
void require_right_to_compute(const catalog::Instance& store);

// The error for an instant that a transform has yet to apply. `detail` says why its query can't stand in.
[[noreturn]] void refuse_unapplied(ObjectId store, const String& detail);

// Refuses an instant at which an instance's capture was disabled or its triggers were off. `describe` names it.
void require_enabled_at(ObjectId instance, TimestampTz instant, FunctionRef<String()> describe);

// Both of those, for a table that has a history.
void require_captured(Oid table, TimestampTz instant);

// The first instant at which the store has a column's values. It is infinite if the store has none, or has yet to read
// them.
TimestampTz column_known_from(Oid table, const String& column, Snapshot snapshot);

// The error for a column that is read at an earlier instant than that.
[[noreturn]] void refuse_unknown_column(Oid table, const String& column, TimestampTz known_from);

// Refuses to "change", or to "lock rows of", a captured table or a partitioned table that has one.
void require_uncaptured(Oid table, const char* action);

// The error for a table whose past is not kept.
[[noreturn]] void refuse_uncaptured(Oid table);

} // namespace cdc::store
