// The actor of a row whose trigger fires when its statement ends, by when the actor may have changed.
//
// A statement counts the rows that it has written, and the trigger fires once for each of them in that order. So a
// change of the actor notes how far each running statement has come, and other writes pay nothing for each row.
#pragma once

#include "pg/server.hpp"

namespace cdc::capture {

void watch_actor_changes();

// Follows a statement that has just been started, if it leaves its rows to the trigger.
void follow_statement(const QueryDesc& query);

// Follows a COPY FROM that is about to start, until the current memory context goes.
void follow_copy(Oid table);

// The actor that was in force when the row was written for which the trigger fires now; null if it is the present one.
// Half of a row's move to another partition isn't counted.
const char* actor_of_fired_row(bool is_counted);

} // namespace cdc::capture
