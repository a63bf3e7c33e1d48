// A key's row before a transaction: that of its previous unapplied change, or else that of the current table.
//
// It has the large values that the trigger left out (see capture/change_table.hpp), and shows where a circle of changes
// begins. Apply moves the current table on, so it first writes what it learns into the change rows, or leaves a
// value to a run (see store/schema/shared_values.hpp).
#pragma once

#include "pg/memory.hpp"
#include "store/read/change_scan.hpp"
#include "store/schema/current_rows.hpp"
#include "store/schema/shared_values.hpp"

namespace cdc::store {

// Follows a reader through each key's unapplied transactions.
class PrecedingRow {
public:
    PrecedingRow(const catalog::Instance& instance, Snapshot snapshot)
        : instance_(instance), snapshot_(snapshot), current_(instance, snapshot) {}
    ~PrecedingRow();
    PrecedingRow(const PrecedingRow&) = delete;
    PrecedingRow& operator=(const PrecedingRow&) = delete;

    void start_key() { row_.reset(); }

    // A transaction has ended with this image, which is absent after a delete.
    void follow(const capture::Image& after);

    // The row before the transaction that `change` is an image of; absent if there was none.
    const capture::Image& row(const capture::Image& change);

    // A copy of one of its values.
    NullableDatum value(const capture::Image& change, const catalog::StoredColumn& column);

    // The same for a change that is applied, and was committed at `time`.
    NullableDatum applied_value(const capture::Image& change, const catalog::StoredColumn& column, TimestampTz time);

private:
    const catalog::Instance& instance_;
    Snapshot snapshot_;
    Vector<Runs*> runs_; // by column, once they are needed
    MemoryContext lasting_memory_ = CurrentMemoryContext;
    CurrentRows current_;
    pg::Scratch memory_;
    std::optional<capture::Image> row_;
};

// A value for a column of the change table.
struct Completion {
    int position;
    NullableDatum value;
};

// A value that a change has omitted.
struct Omission {
    const capture::Image& key;
    const catalog::StoredColumn& column;
    Datum value;
    const Commit& commit;
    bool stays; // the change leaves the row, and the value in it
};

// Writes into change rows what the preceding row told of them.
class ChangeCompleter {
public:
    // `is_in_run` says whether a value can stay omitted, and must outlast the completer.
    ChangeCompleter(const catalog::Instance& instance, FunctionRef<bool(const Omission&)> is_in_run)
        : instance_(instance), is_in_run_(is_in_run) {}

    bool leaves_out(const Omission& omission) const { return trusts_store_ && is_in_run_(omission); }

    // After a change that makes no version for lack of values, the preceding row may not be the store's.
    void distrust_store() { trusts_store_ = false; }

    void complete(Lsn lsn, ItemPointerData row, const Vector<Completion>& completions);

    // Lists the pages that rows have moved to in their commit rows.
    void finish();

private:
    const catalog::Instance& instance_;
    FunctionRef<bool(const Omission&)> is_in_run_;
    bool trusts_store_ = true;
    Vector<std::pair<Lsn, BlockNumber>> moves_;
};

} // namespace cdc::store
