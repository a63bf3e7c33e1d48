// Taking over a dimension table that was loaded by other means.
#pragma once

#include "model/base/layout.hpp"

namespace cdc::model {

// The column of a table that has a name, or has it but for letter case and underscores.
std::optional<String> matching_column(const Vector<pg::Column>& columns, const String& name);

// Makes a definition use a table's own names.
void use_adopted_names(Oid table, Definition& definition);

// Checks a table's rows, gives it a surrogate key with a sequence, and notes in the definition which rows it had.
void adopt(Oid table, Definition& definition);

// Gives a layout the table's types, and marks the housekeeping columns that it lacks.
void fit_to_adopted_table(Layout& layout, Oid table);

// Whether an end_date is that of an open version: NULL, in the year 9999 or later, or `open_end`.
bool is_open_end(Cell end, Cell open_end);
Sql is_open_end(const Sql& end, Cell open_end);

} // namespace cdc::model
