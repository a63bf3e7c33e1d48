// The rows that a scan has read, kept for its rescans. Beyond a limit they go to a temporary file. Rows that were added
// in key order can be looked up there by the first columns of the key.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "utils/tuplestore.h"
}

namespace cdc::store {

// It allocates in the memory context that it is made in, and close() must be called before that context goes.
class KeptRows {
public:
    // Says whether the rows with these first key columns come before (< 0) or after (> 0) the rows that are sought.
    using Order = FunctionRef<int(const Datum* key)>;

    explicit KeptRows(int kilobytes) : rows_(tuplestore_begin_heap(false, false, kilobytes)) {}

    void add(TupleTableSlot* row);
    void close() { tuplestore_end(rows_); }

    void rewind();

    // False at the end. `row` takes minimal tuples, and must be cleared before close().
    bool next(TupleTableSlot* row);

    // Moves to a little before the first row that is sought. The key's first columns are at `positions`.
    void seek(TupleTableSlot* row, const Vector<int>& positions, Order order);

private:
    void set_marks(TupleTableSlot* row, const Vector<int>& positions);

    MemoryContext memory_ = CurrentMemoryContext;
    Tuplestorestate* rows_;
    int64 size_ = 0;
    Vector<int> marks_;  // read pointers, each just after a row whose key is noted
    Vector<Datum> keys_; // key after key
    bool has_marks_ = false;
};

} // namespace cdc::store
