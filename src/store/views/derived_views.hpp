// The history view and the as-of function of a transform.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The columns that are not dropped, in the order of the transform's table.
Strings derived_columns(const catalog::Instance& instance);

// <name>_history, over the query of a captured table's history view.
Sql derived_history_query(const catalog::Instance& instance, const Sql& history);

// A FROM item with derived_columns(): the transform's query over its inputs at the instant $1. It has no rows where
// cdc.is_applied() says that the store has them.
Sql computed_rows(const catalog::Instance& instance);

// The body of <name>_as_of.
Sql derived_as_of_query(const catalog::Instance& instance, const QualifiedName& history);

} // namespace cdc::store
