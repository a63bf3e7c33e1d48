// Finding the change rows of a range of transactions, through the pages that their commit rows list.
#pragma once

#include "capture/change_table.hpp"

namespace cdc::store {

struct Selection {
    Snapshot snapshot = nullptr;
    capture::Range range = {};
    bool with_own_changes = false; // this transaction's, which have last_lsn for an LSN
    Snapshot unseen_by = nullptr;  // if set, only the transactions that this older snapshot doesn't see
};

// What a change row's transaction gives it.
struct Commit {
    Lsn lsn = no_lsn;
    TimestampTz time = 0;
    NullableDatum login{};
    NullableDatum actor{};
    const capture::ActorRuns* actors = nullptr; // if set, these stand in for `actor`
};

// Whether scan_changes() would visit anything.
bool has_commits(ObjectId instance, const Selection& selection);

// Visits the rows in no particular order. Returns how many are missing, because someone deleted them.
int64 scan_changes(const catalog::Instance& instance, const capture::ChangeLayout& layout, const Selection& selection,
                   FunctionRef<void(TupleTableSlot* row, const Commit& commit)> visit);

} // namespace cdc::store
