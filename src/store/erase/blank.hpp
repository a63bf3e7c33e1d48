// Taking the values of some columns out of the changes, versions and runs of a store.
#pragma once

#include "store/read/change_scan.hpp"
#include "store/read/preceding_row.hpp"

namespace cdc::store {

// Gets a value of a column, or nothing for one that the change has omitted. Returns what the row is to have instead.
using KeptValue = FunctionRef<NullableDatum(const catalog::StoredColumn&, std::optional<NullableDatum>)>;

// What to write to the row, on both sides of an update. It then omits none of those values, and its mask stays.
Vector<Completion> blanking_of(const catalog::Instance& instance, const capture::ChangeLayout& layout,
                               const pg::Row& change, const Set<int>& indexes, KeptValue kept);

bool has_bit(const pg::Row& change, int position, const catalog::StoredColumn& column);

// Sets some columns to NULL in the rows of a current or prior table that meet a condition, and counts those that had a
// value.
int64 blank_versions(const catalog::Instance& instance, Oid table, const Set<int>& indexes, const Sql& condition);

// Removes those columns' runs for the keys that meet a condition.
void remove_runs_of(const catalog::Instance& instance, const Set<int>& indexes, const Sql& condition);

} // namespace cdc::store
