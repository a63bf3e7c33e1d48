// Rows that are kept for a while: in memory up to work_mem, and beyond that in a temporary file.
#pragma once

#include "pg/query.hpp"
#include "pg/relation.hpp"

namespace cdc::pg {

// It belongs to the transaction or subtransaction that made it, and keeps what a later one added before it failed.
class RowStore {
public:
    explicit RowStore(const Vector<Column>& columns);
    explicit RowStore(TupleDesc shape);
    ~RowStore();
    RowStore(const RowStore&) = delete;
    RowStore& operator=(const RowStore&) = delete;

    TupleDesc shape() const { return slot_->tts_tupleDescriptor; }
    int64 size() const { return size_; }

    void add(Datum* values, bool* nulls);
    void add(std::initializer_list<Value> values);
    void add(TupleTableSlot* row);

    // Adds the rows of a query, with copies of the values that their tables store out of line.
    void add_all(const Sql& query, QueryOptions options);

    // Reading in order. A row lasts until the next is read; null is the end.
    void rewind() const;
    TupleTableSlot* next() const;

    // Lets a statement read the rows as a table of this name.
    QueryOptions as_table(const char* name) const;

private:
    Tuplestorestate* rows_;
    TupleTableSlot* slot_;
    MemoryContext context_ = CurrentMemoryContext;
    int64 size_ = 0;
};

} // namespace cdc::pg
