// The one reader of change tables: changes by key, then by transaction, then in the order in which they happened.
#pragma once

#include "pg/memory.hpp"
#include "store/read/change_scan.hpp"
#include "store/read/key_hashing.hpp"
#include "store/schema/key.hpp"
#include "store/read/preceding_row.hpp"

extern "C" {
#include "utils/tuplesort.h"
}

namespace cdc::store {

struct Change {
    Commit commit;
    int32 sequence = 0;
    int32 stored_sequence = 0; // before its key's changes were put in order
    char operation = 0;
    bool replaces_original = false;
    bool may_be_late = false;
    bool changes_key = false;  // it is the delete or the insert of a change of key
    bool lacks_values = false; // its row is incomplete: the store has lost a large value that the trigger omitted

    ItemPointerData place{}; // in the change table, if it may have to be completed
    NullableDatum mask{};    // of an update
    capture::Image before;   // absent for an insert
    capture::Image after;    // absent for a delete

    const capture::Image& image() const { return after ? after : before; }
    bool updates(int ordinal) const;
};

// Lets a reader pass over the keys that its caller has no use for. The image has only the key's values.
using KeyFilter = FunctionRef<bool(const capture::Image&)>;

class ChangeReader {
public:
    // Reads and sorts the selection, spilling beyond work_mem. A completer is given what the preceding rows tell.
    ChangeReader(const catalog::Instance& instance, const Selection& selection, const KeyFilter* filter = nullptr,
                 ChangeCompleter* completer = nullptr);

    // Reads only the rows of the selection that `rows` visits. Chaining needs all of a key's; in stored order, changes
    // keep their numbers and none is left out.
    enum class Order { chained, stored };
    ChangeReader(const catalog::Instance& instance, const Selection& selection, FunctionRef<void(ChangeVisitor)> rows,
                 Order order);
    ~ChangeReader();
    ChangeReader(const ChangeReader&) = delete;
    ChangeReader& operator=(const ChangeReader&) = delete;

    // Moves to the next transaction of this key, or the first of the next key. Its changes, and whatever is allocated
    // in memory(), stay valid through the following call and no longer.
    bool next();
    bool starts_key() const { return starts_key_; }
    std::span<const Change> changes() const { return {changes_.data(), changes_.size()}; }
    MemoryContext memory() const { return memory_[turn_]; }

    int64 rows() const { return rows_; }
    int64 steps() const { return steps_; } // how often next() has moved
    int64 missing_rows() const { return missing_rows_; }

private:
    ChangeReader(const catalog::Instance& instance, Lsn after, ChangeCompleter* completer);
    void begin_sort();
    void finish_sort(const Selection& selection, const KeyFilter* filter);
    bool is_wanted(TupleTableSlot* row, const KeyFilter* filter);
    void add_to_sort(TupleTableSlot* row, const Commit& commit, const KeyFilter* filter);
    void follow_preceding_rows(const Selection& selection, const KeyFilter* filter);
    void fetch();
    void read_transaction();
    void order_transaction();
    Change take_change();
    void restore_omitted(Change& change, const capture::Image& row);
    capture::Image before_update(const Change& change, const capture::Image& row) const;

    const catalog::Instance& instance_;
    capture::ChangeLayout layout_;
    KeyComparer keys_;
    Vector<int> key_indexes_;
    ChangeCompleter* completer_;
    Vector<int> positions_;  // in the change table, of each column of a sorted row after the commit's
    Vector<int> old_values_; // in a sorted row; -1 where there is none
    TupleDesc shape_ = nullptr;
    TupleTableSlot* input_ = nullptr;
    TupleTableSlot* ahead_ = nullptr;
    Tuplesortstate* sort_ = nullptr;
    std::array<pg::Scratch, 2> memory_;
    std::size_t turn_ = 0;
    Vector<Change> changes_;
    bool starts_key_ = true;
    bool ahead_starts_key_ = true;
    bool is_own_abridged_ = false; // see KeySearch
    Order order_ = Order::chained;
    MemoryContext own_memory_ = CurrentMemoryContext;
    std::optional<KeyBitmap> needs_preceding_;
    std::optional<PrecedingRow> preceding_;
    Lsn applied_ = no_lsn; // known only beside preceding_
    Lsn wanted_after_;
    int64 rows_ = 0;
    int64 steps_ = 0;
    int64 missing_rows_ = 0;
};

} // namespace cdc::store
