// What the processes of a parallel live scan share, so that only one of them has to fold the pending changes.
//
// The leader notes the keys of those changes in a Bloom filter, which is far cheaper than folding them. A row whose key
// is not in the filter is live. The others are set aside until the process that scans the pending table has published
// the rows that it replaces. Nobody waits: a process that ends its scan before then folds the changes itself.
#pragma once

#include "store/live/replaced_rows.hpp"
#include "store/read/change_scan.hpp"

namespace cdc::store {

// It lies in shared memory, and its arrays follow it there.
class SharedRows {
public:
    // The number of changes to make room for; 0 if sharing isn't worth it, or would take more than work_mem.
    static std::size_t changes_to_share(const catalog::Instance& instance, Snapshot snapshot);
    static std::size_t size_for(std::size_t changes);

    explicit SharedRows(std::size_t changes);
    bool is_in_use() const { return changes_ > 0; }
    std::size_t size() const { return size_for(changes_); }

    // The leader calls this before the workers start.
    void note_keys(const catalog::Instance& instance, Snapshot snapshot);

    // The hash is that of KeyHash::of_whole_key().
    bool may_have_key(uint32 hash) const { return (filter()[word_of(hash)] & bits_of(hash)) == bits_of(hash); }

    // Only the first call counts.
    void publish(const RowSet& replaced);
    bool is_published() const { return state_.load(std::memory_order_acquire) == State::published; }
    RowSet published_rows() const { return RowSet({filter() + words_, replaced_count_}); }

private:
    enum class State { empty, writing, published };

    static std::size_t words_for(std::size_t changes) { return changes / 2 + 1; }
    std::size_t word_of(uint32 hash) const { return uint64{hash} * words_ >> 32U; }
    static uint64 bits_of(uint32 hash) { return uint64{1} << (hash % 64) | uint64{1} << (hash / 64 % 64); }
    uint64* filter() { return reinterpret_cast<uint64*>(this + 1); }
    const uint64* filter() const { return reinterpret_cast<const uint64*>(this + 1); }

    std::size_t changes_;
    std::size_t words_;
    std::size_t replaced_count_ = 0;
    std::atomic<State> state_ = State::empty;
};

} // namespace cdc::store
