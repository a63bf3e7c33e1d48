// Following ALTER COLUMN ... TYPE, with its USING clause, in stores and models.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// At the end of the command. Returns whether it reached a captured table.
bool follow_retyped_columns(const AlterTableStmt& alter);

} // namespace cdc::control
