// A consumer's events above a place, in the order of replay and a batch at a time, before any row is hidden.
#pragma once

#include "store/events/transaction_index.hpp"
#include "store/read/change_reader.hpp"

namespace cdc::store::events {

struct Event {
    EventPlace place;
    const catalog::Instance* instance = nullptr;
    TimestampTz time = 0;
    NullableDatum login{0, true};
    NullableDatum actor{0, true};
    capture::Image before;
    capture::Image after;
    bool is_keys_last = false; // the key has no later change in the transaction, as far as the batch shows

    bool is_snapshot() const { return place.round > 0; }

    // Values and all, in the current memory context.
    Event copy() const;
};

// All reading is by the active snapshot.
class EventStream {
public:
    EventStream(ObjectId consumer, const Vector<ObjectId>& sources, Lsn cursor, const EventPlace& after, Lsn through);

    // Replaces the batch with about so many events, or perhaps none. False at the end.
    bool next(int64 wanted);
    Vector<Event>& batch() { return batch_; }

    // Whether the batch's last transaction may go on in the next batch.
    bool is_in_transaction() const { return is_in_transaction_; }

    // That of the large transaction which the stream is in; null in any other.
    TransactionIndex* index() { return is_in_transaction_ ? &*index_ : nullptr; }

private:
    void read_whole_transactions(int64 wanted);
    void read_chunks(int64 wanted);
    bool read_slice(const Slice& slice);
    void add(const catalog::Instance& instance, const Change& change, EventPlace place, bool is_keys_last);

    ObjectId consumer_;
    EventPlace after_;
    MemoryContext memory_ = CurrentMemoryContext;
    pg::Scratch batch_memory_;
    Instances instances_;
    Transactions transactions_;
    std::optional<TransactionIndex> index_;
    bool is_in_transaction_ = false;
    int32 next_chunk_ = 0;
    Vector<Event> batch_;
};

} // namespace cdc::store::events
