// Changing a column in all of an instance's generated relations. The caller holds them exclusively; afterwards it
// saves the instance and refreshes the views.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Rows that are stored already get `initial`, the value's text.
void add_column(catalog::Instance& instance, const pg::Column& column, const std::optional<String>& initial);

// Adds an empty dropped column that can take the values of another, and returns its index.
int add_kept_column(catalog::Instance& instance, int index);

// Gives a column its flag for stand-ins, unless it has one, and returns that: see store/schema/stand_ins.hpp.
catalog::StoredColumn add_null_flag(catalog::Instance& instance, int index);

// See new_hidden_column().
catalog::StoredColumn add_hidden_column(catalog::Instance& instance, const String& name);

void rename_column(catalog::Instance& instance, int index, const String& name);

[[noreturn]] void refuse_drop_of_key(const catalog::Instance& instance, const catalog::StoredColumn& column);

// A dropped column may be a part of the key only until the key is changed, in the same transaction.
enum class KeyColumns { stay, may_go };

// The rest need stub views.
void drop_column(catalog::Instance& instance, int index, KeyColumns key_columns = KeyColumns::stay);

// For a column whose source got its type by no known command; see retype.hpp.
void retype_column(catalog::Instance& instance, int index, const pg::ColumnType& type);

// Gives a column a type that holds all its values: its domain's base type, or its pg::lasting_type().
void release_type(catalog::Instance& instance, int index, const pg::ColumnType& type);
void release_type(catalog::Instance& instance, int index); // the latter

} // namespace cdc::store
