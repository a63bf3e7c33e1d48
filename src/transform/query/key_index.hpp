// The index by which a side table's rows are found. The key is the table's first columns, and may have none. Its values
// may be of any length, so the index has a hash in place of those that a B-tree might not take.
#pragma once

#include "model/base/cells.hpp"
#include "pg/scan.hpp"

namespace cdc::transform {

// What follows the table's name in CREATE INDEX.
Sql key_index_terms(std::span<const pg::Column> key);

// It reads by the active snapshot. NULL is a value like any other.
class KeyIndex {
public:
    KeyIndex(Oid table, const model::KeyType& key_type);

    // Null if the key has no row. The row lasts until the next call.
    TupleTableSlot* find(model::Cells key);

private:
    const model::KeyType& key_type_;
    EState* state_ = CreateExecutorState();
    IndexInfo* terms_ = nullptr;
    TupleTableSlot* sought_ = nullptr;
    Vector<pg::Bound> bounds_;
    std::optional<pg::IndexScan> scan_;
};

} // namespace cdc::transform
