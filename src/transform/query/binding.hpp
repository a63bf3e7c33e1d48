// Turning the query that a user wrote into one that reads only inputs, under names that never change.
#pragma once

#include "transform/query/definition.hpp"
#include "transform/query/tree.hpp"

namespace cdc::transform {

// Analyzes `definition.written`, which must be one SELECT, and fills in the definition's inputs and views. It expands
// the views, and leaves out what no column of the result depends on. With `may_enable`, it enables the tables that
// aren't captured.
Query* bind_query(Definition& definition, Oid owner, bool may_enable);

} // namespace cdc::transform
