// Whether a table's rows are where pg_cdc looks for them: in a logged heap on this server.
#pragma once

#include "pg/error.hpp"

namespace cdc::pg {

struct Defect {
    String reason; // it completes a sentence whose subject is the table
    String hint;
};

bool has_citus();

// Citus moves a table's rows to shards, and gives the table of a local shard another name, all without firing an event
// trigger.
std::optional<Defect> citus_defect(Oid table);

// That defect, or that the table is no logged heap. Neither function takes a lock on the table.
std::optional<Defect> storage_defect(Oid table);

// Refuses a generated table that can't serve.
void require_local_heap(Oid table);

} // namespace cdc::pg
