// Capturing the tables of followed schemas by themselves, and ending their capture, so that no migration fails for it.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// For the tables that a committing transaction has created or altered, from any schema. It raises no error but a
// cancel: a table that can't be captured now is noted with the reason.
void capture_followed_tables(const Vector<Oid>& tables);

// Tries one noted table again, in the worker. Returns whether that has shortened the list of those that are due.
bool retry_followed_table();

// Runs `follow`, which has an instance follow DDL on its source. If that refuses the DDL and the source is followed,
// capture ends instead, and the result is false.
bool follow_or_end(ObjectId id, FunctionRef<void()> follow);

// Keeps a table of a followed schema from being captured until a user enables it.
void leave_uncaptured(Oid table, const char* reason);

// Why a table is kept so; nothing if it isn't.
std::optional<String> reason_left_uncaptured(Oid table);

// Says why a table of a followed schema isn't captured, without keeping its next DDL from changing that.
void note_until_altered(Oid table, const char* reason);

// Whether pg_cdc, and no user, has ended a table's capture. Its instance may still move to a successor.
bool is_interrupted(Oid table);

bool is_captured(Oid table);

} // namespace cdc::store
