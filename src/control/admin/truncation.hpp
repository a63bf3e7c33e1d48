// What a TRUNCATE of one of pg_cdc's tables leads to: what can be computed again is, and the rest is refused.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// Called before the table is emptied.
void note_truncation(Oid table);

} // namespace cdc::control
