// The history view and the as-of function of a transform.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The columns that are not dropped, in the order of the transform's table.
Strings derived_columns(const catalog::Instance& instance);

// <name>_history, over the query of a captured table's history view.
Sql derived_history_query(const catalog::Instance& instance, const Sql& history);

// A SELECT of derived_columns() at the instant $1. It reads `stored`, which has those columns, as far as the transform
// is applied, and otherwise has the transform's query computed.
Sql stored_or_computed(const catalog::Instance& instance, const Sql& stored);

// The body of <name>_as_of.
Sql derived_as_of_query(const catalog::Instance& instance, const QualifiedName& history);

} // namespace cdc::store
