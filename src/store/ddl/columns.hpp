// Changing a column in all of an instance's generated relations. The caller holds them exclusively; afterwards it
// saves the instance and refreshes the views.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Rows that are stored already get `initial`, the value's text.
void add_column(catalog::Instance& instance, const pg::Column& column, const std::optional<String>& initial);

// Adds an empty dropped column that can take the values of another, and returns its index.
int add_kept_column(catalog::Instance& instance, int index);

void rename_column(catalog::Instance& instance, int index, const String& name);

// The rest need stub views.
void drop_column(catalog::Instance& instance, int index);

// For a column whose source got its type by no known command; see retype.hpp.
void retype_column(catalog::Instance& instance, int index, const pg::ColumnType& type);

// Gives a column a type that holds all its values: its domain's base type, or its pg::lasting_type().
void release_type(catalog::Instance& instance, int index, const pg::ColumnType& type);
void release_type(catalog::Instance& instance, int index); // the latter

} // namespace cdc::store
