// Keeping a store's secondary indexes from stopping it.
//
// Users and models index a store by columns outside its key. A B-tree takes entries of about 2.7 kB at most, and the
// source may have no such limit. So a B-tree that meets a longer value is replaced by one index for each of its
// columns, of a kind that takes any value. The replacements are known by their names, which a dump keeps.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The longest entry that is sure to fit a B-tree, whose limit is 2,704 bytes.
inline constexpr int32 most_entry_bytes = 2000;

// Runs a CREATE INDEX on a generated table.
void create_index(Oid table, const Sql& statement);

// The access method that finds equal values of a type, however long they are. Nothing if the type has none.
std::optional<Sql> method_for_long_values(const pg::ColumnType& type);

// Runs `write`, which adds versions to a store. If a value is too long for a secondary B-tree, it undoes that work,
// replaces the B-tree and runs `write` again. The caller holds the instance's lock.
void write_despite_long_values(const catalog::Instance& instance, FunctionRef<void()> write);

// Makes the replacements for a B-tree that a table's values are too long for. A B-tree on expressions has a `name`.
void create_replacements(Oid table, const String& name, const Sql& terms);

// Whether a table has a B-tree that begins with some columns, or the replacements for that B-tree.
bool has_lookup_index(Oid table, const Strings& names);

} // namespace cdc::store
