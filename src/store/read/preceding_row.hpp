// A key's row before a transaction: that of its previous unapplied change, or else that of the current table.
//
// It has the large values that the trigger left out (see capture/change_table.hpp), and shows where a circle of changes
// begins. Apply moves the current table on, so it first writes what it learns into the change rows.
#pragma once

#include "pg/memory.hpp"
#include "store/schema/current_rows.hpp"

namespace cdc::store {

// Follows a reader through each key's unapplied transactions.
class PrecedingRow {
public:
    PrecedingRow(const catalog::Instance& instance, Snapshot snapshot)
        : instance_(instance), current_(instance, snapshot) {}

    void start_key() { row_.reset(); }

    // A transaction has ended with this image, which is absent after a delete.
    void follow(const capture::Image& after);

    // The row before the transaction that `change` is an image of; absent if there was none.
    const capture::Image& row(const capture::Image& change);

    // A copy of one of its values.
    NullableDatum value(const capture::Image& change, const catalog::StoredColumn& column);

private:
    const catalog::Instance& instance_;
    CurrentRows current_;
    pg::Scratch memory_;
    std::optional<capture::Image> row_;
};

// A value for a column of the change table.
struct Completion {
    int position;
    NullableDatum value;
};

// Writes into change rows what the preceding row told of them.
class ChangeCompleter {
public:
    explicit ChangeCompleter(const catalog::Instance& instance) : instance_(instance) {}

    void complete(const capture::ChangeLayout& layout, Lsn lsn, ItemPointerData row,
                  const Vector<Completion>& completions);

    // Lists the pages that rows have moved to in their commit rows.
    void finish();

private:
    const catalog::Instance& instance_;
    Vector<std::pair<Lsn, BlockNumber>> moves_;
};

} // namespace cdc::store
