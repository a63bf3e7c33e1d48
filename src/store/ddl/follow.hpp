// Bringing an instance in line with its source after a schema change. Columns are matched by name; a drop or a rename
// is told of as it happens, since the result can't tell it from the other.
#pragma once

#include "catalog/instance.hpp"
#include "store/ddl/columns.hpp"
#include "store/ddl/ddl_log.hpp"

namespace cdc::store {

// Whether the source's DDL is followed: not once it is disabled, or has lost its trigger.
bool is_followed(const catalog::Instance& instance);
std::optional<catalog::Instance> followed_instance(ObjectId id);

// These return whether the stored columns changed.
bool follow_columns(ObjectId id);
bool follow_dropped_column(ObjectId id, const String& name, KeyColumns key_columns = KeyColumns::stay);
bool follow_renamed_column(ObjectId id, const String& old_name, const String& new_name);

// Replaces the excluded columns. One that was captured stays in the history, as if it were dropped.
bool set_exclusions(ObjectId id, const Strings& names);

enum class Views { keep, stub };

// Locks an instance's relations, lets `change` alter their columns, saves the instance and refreshes its views.
void change_columns(ObjectId id, Views views, FunctionRef<void(catalog::Instance&)> change);

// Follows all else: partitions, triggers and the owner. Refuses a source that can no longer be captured.
void follow_table(ObjectId id);

// The same after a command on one of the source's partitions, which touches neither the source nor the other
// partitions.
void follow_partition(ObjectId id, Oid partition);

// Refuses a source whose key has lost its constraints, or would without an index.
void require_key(const catalog::Instance& instance, Oid without_index = InvalidOid);

// The same when the transaction commits, if the key has no constraints now.
void follow_key(ObjectId id);

// Whether follow_columns would have nothing to do.
bool columns_match(const catalog::Instance& instance);

// Whether it would have to convert the store.
bool has_retyped_columns(const catalog::Instance& instance);

} // namespace cdc::store
