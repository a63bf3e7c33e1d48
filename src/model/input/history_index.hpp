// Indexing a captured table's versions by other columns than its key. Models and users share these indexes.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::model {

// Gives the current and prior tables the indexes that they lack; see ensure_index of origin.hpp.
void index_history(const catalog::Instance& instance, const Strings& names, const Sql& terms,
                   FunctionRef<void()> before_making);

// Checks a user's request for such indexes, and makes them.
void create_history_index(const catalog::Object& table, const Strings& names);

// The columns of the indexes that users have asked for and that are still there, by their present names and sorted.
Vector<Strings> requested_history_indexes(const catalog::Object& table);

} // namespace cdc::model
