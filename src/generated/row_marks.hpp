// The trigger by which a model's table tells its sinks of each row that is written: see catalog/sink_marks.hpp.
#pragma once

#include "pg/server.hpp"

namespace cdc::generated {

// Whether every write of the table, TRUNCATE included, fires a trigger of pg_cdc's. It takes no lock on the table.
bool marks_rows(Oid table);

// Gives the table those triggers anew.
void start_marking_rows(Oid table);

void stop_marking_rows(Oid table);

// For what changes rows or their key without firing that trigger, as ALTER TABLE does. It takes any table of a model.
void note_rewrite(Oid table);

} // namespace cdc::generated
