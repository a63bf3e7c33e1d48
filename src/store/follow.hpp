// Bringing an instance in line with its source after a schema change. Columns are matched by name; a drop or a rename
// is told of as it happens, since the result can't tell it from the other.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Whether the source's DDL is followed: not once it is disabled, or has lost its trigger.
bool is_followed(const catalog::Instance& instance);

// These return whether the stored columns changed.
bool follow_columns(ObjectId id);
bool follow_dropped_column(ObjectId id, const String& name);
bool follow_renamed_column(ObjectId id, const String& old_name, const String& new_name);

enum class Views { keep, hollow };

// Locks an instance's relations, lets `change` alter their columns, saves the instance and refreshes its views.
void change_columns(ObjectId id, Views views, FunctionRef<void(catalog::Instance&)> change);

// Gives a stored column a built-in type, until follow_columns finds that the source has another.
void release_column_type(ObjectId id, int ordinal);

// Follows all else: partitions, triggers and the owner. Refuses a source that can no longer be captured.
void follow_table(ObjectId id);

// Refuses the loss of the index that keeps the key unique.
void check_index_drop(const catalog::Instance& instance, Oid index);

// Adds the running command to cdc.ddl_history.
void log_ddl(ObjectId id);

} // namespace cdc::store
