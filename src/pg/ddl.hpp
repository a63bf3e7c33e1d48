// Running pg_cdc's own DDL, which fires no event triggers. They are written for the statements of users, and expect
// a user's role and search_path.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

// True in a scope whose DDL is pg_cdc's own. It is the setting pg_cdc.generating, so that an abort restores it.
extern bool is_generating;

// Sets is_generating until the innermost LocalSettings end.
void start_generating();

// Runs a statement and returns true if it is DDL.
bool run_if_ddl(const Sql& statement);

} // namespace cdc::pg
