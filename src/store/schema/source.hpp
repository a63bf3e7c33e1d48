// What a relation must be like to be captured, and how its columns are stored.
#pragma once

#include "catalog/instance.hpp"
#include "store/schema/method.hpp"

namespace cdc::store {

// Dropped columns count, since they stay in history.
inline constexpr std::size_t max_stored_columns = 1200;

// Refuses a relation that can't be captured in this way. The caller holds a lock on it.
void check_capturable(Oid source, const CaptureMethod& method);

// Refuses a source whose writes no trigger would see at or below `table`, which is the source or one of its partitions.
void check_partitions(Oid source, Oid table);

// The primary key, else an identity column, else the one unique key whose columns are NOT NULL; or an error with a
// hint.
Strings natural_key(Oid source);
Strings key_of_index(Oid source, const String& index_name);

// The constraints that give each row a key of its own, were `without_index` gone.
struct KeyGuard {
    bool is_deferrable = false;
    String defect = {}; // why triggers can't rely on the key; empty if they can
};
KeyGuard find_key_guard(Oid source, const Strings& key, Oid without_index = InvalidOid);

// The columns of each unique index that triggers could rely on, the primary key first.
Vector<Strings> sound_keys(Oid source);

Vector<Oid> unique_indexes_on(Oid table, const Strings& columns);

// Refuses a key that triggers can't rely on, were `without_index` gone. Returns whether it is deferrable.
bool check_key(Oid source, const Strings& key, const String& hint, Oid without_index = InvalidOid);

// Whether an index of the source rules out two rows with one key.
bool has_unique_key(const catalog::Instance& instance);

// The source's type, unless that is a domain that refuses the NULLs which the store needs.
pg::ColumnType stored_type(Oid source, const pg::Column& column);

// Refuses a name like a header's.
void check_column_name(const catalog::Instance& instance, const String& name);

// The next stored column of an instance. Refuses a reserved name, and one column too many.
catalog::StoredColumn new_stored_column(const catalog::Instance& instance, const pg::Column& column);

// The same for a boolean of the store's own, which counts as dropped.
catalog::StoredColumn new_hidden_column(const catalog::Instance& instance, const String& name);

// Refuses columns whose values can fill a page, leaving no room for the headers.
void check_row_width(const catalog::Instance& instance);

// `SELECT` of the source's captured columns, in their stored types; a dropped one is NULL.
Sql source_query(const catalog::Instance& instance);
Sql stored_value(const catalog::StoredColumn& column);

} // namespace cdc::store
