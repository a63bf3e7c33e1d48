// How the versions of a dimension with operators count in its total, as the cube's aggregates last took them in.
// A table of the cube's for each such dimension lists the versions that are not simply added.
#pragma once

#include "cube/definition/definition.hpp"
#include "model/engine/journal.hpp"

namespace cdc::cube {

// A dimension's signs table, or InvalidOid if it has none. The columns are key, sign and sign_now.
Oid signs_table(const Cube& cube, const Dimension& dimension);

// Whether exactly the dimensions with operators have a signs table.
bool has_right_signs_tables(const Cube& cube);

// Creates and drops signs tables until has_right_signs_tables() holds, and fills them.
void reset_signs(const Cube& cube);

// A query for the versions whose stored signs are out of date, with their right signs. Given the dimension's unread
// journal, the query looks only at the members that have changed.
Sql changed_signs(const Cube& cube, const Dimension& dimension, const model::Unread* unread);

void store_signs(const Cube& cube, const Dimension& dimension, const model::Unread* unread);

} // namespace cdc::cube
