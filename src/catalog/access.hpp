// The way to the tables of schema cdc, which users can't touch themselves.
#pragma once

#include "pg/query.hpp"
#include "pg/scan.hpp"

namespace cdc {

using ObjectId = int32;

// A transaction's place in commit order: microseconds since 2000 by a clock that never repeats or steps back.
using Lsn = int64;
inline constexpr Lsn no_lsn = 0;
inline constexpr Lsn last_lsn = PG_INT64_MAX;

} // namespace cdc

namespace cdc::catalog {

inline constexpr const char* schema = "cdc";

bool is_installed();

// A table or index of the catalog.
Oid relation(const char* name);

// Until the extension is updated, the catalog lacks what this version has added.
bool has_column(const char* table, const char* column);

// The role that owns the extension.
Oid owner();

// Statements of constant text, run as that role on the latest committed rows.
uint64 execute(const Sql& statement, pg::Parameters parameters = {});
Vector<pg::Row> query(const Sql& statement, pg::Parameters parameters = {});

// Visits the rows of a table whose index starts with `key`.
void scan(const char* table, const char* index, Datum key, Snapshot snapshot, pg::RowVisitor visit);

// Keeps the commit log and the cursors from being rewritten until the transaction ends. pg_repack hides rows from
// older snapshots, so call it before taking one.
void hold_positions();

} // namespace cdc::catalog
