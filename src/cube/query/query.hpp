// Answering queries. They read by the active snapshot and as the current user, who needs SELECT on the cube's own table
// and on the dimensions that the answer takes.
#pragma once

#include "cube/query/resolved_query.hpp"

namespace cdc::cube {

// `members` and `labels` are text[], and `value` is numeric.
using CellVisitor =
    FunctionRef<void(const pg::Value& members, const pg::Value& labels, const String& measure, const pg::Value& value)>;

// Visits the cells that aren't empty, in display order.
void query_cells(const catalog::Object& object, const Request& request, CellVisitor visit);

// The SQL of query_cells(), with a column for each axis and measure.
Sql query_text(const catalog::Object& object, const Request& request);

} // namespace cdc::cube
