// Where the events of a large transaction are, so that a page of them is read without the rest.
//
// Sequence numbers are cut into chunks, and the index lists the pages that hold each table's rows of each chunk. Where
// a key's triggers fired out of order, the reader gives its changes each other's numbers, which it can do only if it
// sees them all. So the index records those moves too, and a page is read as it is stored.
//
// Making the index takes a pass over the transaction. cdc_read makes it in memory if it must, and cdc_ack saves it in
// cdc.event_chunks when it stops within the transaction. It is only a hint: a stamp and each chunk's count of rows tell
// when it has to be made again.
#pragma once

#include "pg/memory.hpp"
#include "store/events/transactions.hpp"
#include "store/read/change_scan.hpp"

namespace cdc::store::events {

// A change's stored number, negative for a delete, and the number of its event, or 0 if it has none.
using Moves = Map<int32, int32>;

// One table's rows of some neighbouring chunks.
struct Slice {
    Part part;
    int32 first_chunk;
    int32 last_chunk;
    int64 rows = 0;
    Vector<int32> pages = {};
    Moves moves = {};

    // The number of a change's event; 0 if that is not in this slice.
    int32 event_number(int32 sequence, char operation) const;

    // Visits its rows, and a few that complete them. False if some are no longer on its pages.
    bool scan(const catalog::Instance& instance, ChangeVisitor visit) const;
};

class TransactionIndex {
public:
    // A smaller transaction is read as a whole.
    static constexpr int64 fewest_rows = 2000;

    static int32 chunk_of(int32 sequence) { return sequence / chunk_numbers; }
    static int32 start_of(int32 chunk) { return chunk * chunk_numbers; }

    TransactionIndex(ObjectId consumer, const Transaction& transaction, Instances& instances);

    // The slices of the next chunks from `first` on, which have about so many rows. None at the transaction's end.
    Vector<Slice> slices(int32 first, int64 rows, int32 last = PG_INT32_MAX) const;

    // For a caller who has found that rows have moved.
    void rebuild();

    // Makes sure that the saved index is right for these chunks. The caller holds the consumer's lock.
    void save(int32 first, int32 last);

private:
    static constexpr int32 chunk_numbers = 128;

    struct Chunk {
        int32 number;
        ObjectId source;
        int32 rows = 0;
        Vector<int32> pages = {};
        Vector<int32> moves = {}; // in pairs
    };

    bool is_saved() const;
    void visit_chunks(int32 first, FunctionRef<bool(const Chunk&)> visit) const;
    void add_chunks(const Part& part);

    ObjectId consumer_;
    Transaction transaction_;
    Instances& instances_;
    int64 stamp_;
    pg::Scratch memory_;
    std::optional<Vector<Chunk>> built_; // in order; absent while the saved index serves
};

} // namespace cdc::store::events
