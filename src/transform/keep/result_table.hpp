// The table that has a transform's result as it was last applied.
#pragma once

#include "pg/row_store.hpp"
#include "pg/writer.hpp"
#include "transform/keep/keyed_table.hpp"

namespace cdc::transform {

// Gives the table its unique index on the key, unless it has that.
void index_result(Oid table, const ResultShape& shape);

// Empties a table whose unique index is on another key, and drops that index.
void forget_other_key(Oid table, const ResultShape& shape);

bool is_empty(Oid table);

// It sets the changes aside, and writes them in an order that the owner's unique indexes allow.
class ResultTable {
public:
    ResultTable(Oid table, const ResultShape& shape);

    // The key's row, by the active snapshot. It lasts until the next call.
    KeyRow find(Cells key);

    // Gives the key that was last looked for a row, or none.
    void set(const KeyRow& row);

    void finish();

    int64 written() const { return removals_.size() + updates_.size() + inserts_.size(); }
    int64 gained() const { return inserts_.size() - removals_.size(); }

private:
    void write(bool moves_updated_rows) const;
    void write_inserts(pg::TableWriter& writer) const;
    void set_values(const pg::NewRow& row, TupleTableSlot* values, TupleTableSlot* stored) const;
    void require_unaltered(const pg::NewRow& row, TupleTableSlot* values) const;

    Oid table_;
    const ResultShape& shape_;
    KeyedTable rows_;
    Vector<int> positions_;
    KeyRow found_;
    ItemPointerData found_at_{};

    // Each has the query's columns, and the place of the stored row.
    pg::RowStore removals_;
    pg::RowStore updates_;
    pg::RowStore inserts_;
    Vector<Datum> values_;
    Vector<bool> nulls_;
};

} // namespace cdc::transform
