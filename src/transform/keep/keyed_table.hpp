// Finding the row that a key has in a table, where NULL is a value and a key may have no columns.
#pragma once

#include "pg/scan.hpp"
#include "transform/keep/result_shape.hpp"

namespace cdc::transform {

// Where a table has these columns. An error if one is missing or has another type.
Vector<int> positions_in(Relation table, const Vector<pg::Column>& columns);

// The conditions that an index's first columns have these values.
Vector<pg::Bound> bounds_for(Cells key);

// The terms of a unique index on some columns; without any, it allows one row.
Sql unique_terms(const Strings& names);

// It reads by the active snapshot. A table without an index on the key must be empty.
class KeyedTable {
public:
    KeyedTable(Oid table, const Vector<pg::Column>& key);
    ~KeyedTable();
    KeyedTable(const KeyedTable&) = delete;
    KeyedTable& operator=(const KeyedTable&) = delete;

    Relation relation() const { return table_; }

    // Null if the key has no row. The row lasts until the next call.
    TupleTableSlot* find(Cells key);

private:
    pg::OpenRelation table_;
    std::optional<pg::IndexScan> by_key_;
    TupleTableSlot* only_row_ = nullptr;
};

} // namespace cdc::transform
