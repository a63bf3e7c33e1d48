// The first load: the source as it was when its enabling transaction committed.
#pragma once

#include "catalog/instance.hpp"
#include "pg/writer.hpp"
#include "store/load/sweep.hpp"

namespace cdc::store {

// A provisional LSN for the tables that one call loads. Draw it once their writers are locked out.
Lsn draw_load_stamp();

// Loads in the enabling call.
void load_now(const catalog::Instance& instance, Lsn stamp);

// Has the enabling transaction's LSN recorded, for load_later().
void defer_load(const catalog::Instance& instance);

// Loads beside writers, once the enabling transaction has committed. The caller holds the instance's lock. Returns
// the number of rows, or nothing if more pieces must follow.
std::optional<int64> load_later(const catalog::Instance& instance, Pace pace);

// Stores the source's own rows, as they were at an LSN, as the first versions. Returns their number.
int64 load_source(const catalog::Instance& instance, Lsn lsn, pg::TableWriter::Inserts inserts);

// Stores the rows of a query, which has every stored column, as the first versions, and sets the cursor. Runs as the
// owner, and reads by the active snapshot.
int64 store_first_rows(const catalog::Instance& instance, const Sql& query, Lsn lsn, TimestampTz time);

// The size of a table and its partitions; nothing for any other source.
std::optional<int64> stored_bytes(Oid source);

} // namespace cdc::store
