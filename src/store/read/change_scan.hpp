// Finding the change rows of a range of transactions, through the pages that their commit rows list.
#pragma once

#include "capture/change_table.hpp"

namespace cdc::store {

class KeySearch;

using CommitFilter = FunctionRef<bool(Lsn, TimestampTz)>;

struct Selection {
    Snapshot snapshot = nullptr;
    capture::Range range = {};
    bool with_own_changes = false;             // this transaction's, which have last_lsn for an LSN
    Snapshot unseen_by = nullptr;              // if set, only the transactions that this older snapshot doesn't see
    capture::Range skipped = {no_lsn, no_lsn}; // a part of the range to leave out
    // If set, only the commits that the filter passes. A ChangeReader may give others too.
    const CommitFilter* commits = nullptr;
    KeySearch* search = nullptr; // if set, a ChangeReader reads only the keys that it seeks
};

// What a change row's transaction gives it.
struct Commit {
    Lsn lsn = no_lsn;
    TimestampTz time = 0;
    NullableDatum login{};
    NullableDatum actor{};
    const capture::ActorRuns* actors = nullptr; // if set, these stand in for `actor`

    // The actor of one of its changes, in the current memory context if `actors` is set.
    NullableDatum actor_of(int32 sequence) const;
};

using ChangeVisitor = FunctionRef<void(TupleTableSlot* row, const Commit& commit)>;

// These two allocate in the current memory context.
Commit commit_in(const capture::CommitRow& row);
Commit own_commit(const capture::TransactionChanges& batch);

// Whether scan_changes() would visit anything.
bool has_commits(ObjectId instance, const Selection& selection);

// Visits the rows in no particular order. Returns how many are missing, because someone deleted them.
int64 scan_changes(const catalog::Instance& instance, const capture::ChangeLayout& layout, const Selection& selection,
                   ChangeVisitor visit);

// Reads change rows by their places.
class ChangeFetcher {
public:
    ChangeFetcher(const catalog::Instance& instance, Snapshot snapshot)
        : table_(instance.change_table, AccessShareLock), snapshot_(snapshot),
          row_(table_slot_create(table_, nullptr)) {}
    ~ChangeFetcher() { ExecDropSingleTupleTableSlot(row_); }
    ChangeFetcher(const ChangeFetcher&) = delete;
    ChangeFetcher& operator=(const ChangeFetcher&) = delete;

    // Null if the snapshot sees no row there. The row lasts until the next call.
    TupleTableSlot* fetch(ItemPointerData place) {
        return table_tuple_fetch_row_version(table_, &place, snapshot_, row_) ? row_ : nullptr;
    }

private:
    pg::OpenRelation table_;
    Snapshot snapshot_;
    TupleTableSlot* row_;
};

} // namespace cdc::store
