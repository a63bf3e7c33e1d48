// Change rows on their way to a change table. Written a page at a time, they share its lock and one WAL record.
#pragma once

#include "capture/commit_log.hpp"

namespace cdc::capture {

// Writes one row at once, counts it in its batch, and frees it.
void insert_change(Oid table, TransactionChanges& batch, HeapTuple row);

// No reader sees a row before flush(), which must come in the same command and subtransaction as add().
class RowBuffer {
public:
    // Fewer are quicker written singly.
    static constexpr int fewest_rows = 16;

    // Where the rows must be allocated.
    MemoryContext memory() const { return memory_; }

    void add(Oid table, TransactionChanges& batch, HeapTuple row);
    void flush_if_full();
    void flush();

private:
    void switch_to(Oid table, TransactionChanges& batch);

    MemoryContext memory_ = CurrentMemoryContext;
    TupleDesc shape_ = nullptr;
    Vector<TupleTableSlot*> slots_;
    Oid table_ = InvalidOid;
    TransactionChanges* batch_ = nullptr;
    std::size_t rows_ = 0;
    std::size_t bytes_ = 0;
};

} // namespace cdc::capture
