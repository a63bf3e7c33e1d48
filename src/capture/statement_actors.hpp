// The actor of a row whose trigger fires when its statement ends, by when the actor may have changed.
//
// A change of the actor looks at the tables that running statements write. The rows so far of a table that it meets for
// the first time all have the outgoing actor. From then on the table tells of each row that it queues for the trigger,
// and the ends of each actor's run are noted. The trigger fires in the same order, and a row's command id names its
// statement. So a statement during which the actor stays the same pays nothing for each row.
#pragma once

#include "pg/server.hpp"

struct TriggerData;

namespace cdc::capture {

// Also follows the statements that are running already.
void watch_actor_changes();

// Follows a statement that has just been started, if it may leave rows to the trigger.
void follow_statement(EState& statement);

// Follows a COPY FROM that is about to start in `memory`, until the current memory context goes.
void follow_copy(MemoryContext memory);

// The actor who wrote the row for which the trigger is firing; null if that is the present actor.
const char* actor_of_fired_row(const TriggerData& trigger);

} // namespace cdc::capture
