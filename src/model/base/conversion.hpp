// Converting a value to the type of a key without landing on another key, as 2.4 would on the integer 2.
#pragma once

#include "model/base/cells.hpp"

namespace cdc::model {

// Whether the conversion rounds or cuts some values without an error.
bool may_round(const pg::ColumnType& from, const pg::ColumnType& to);

// Whether a value of type `from` comes through such a conversion unchanged.
Sql is_exact(const Sql& value, const pg::ColumnType& from, const pg::ColumnType& to);

// The value, still of type `from`, or NULL if the conversion would change it.
Sql if_exact(const Sql& value, const pg::ColumnType& from, const pg::ColumnType& to);

} // namespace cdc::model
