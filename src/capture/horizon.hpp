// The horizon: an LSN at or below which nothing will ever appear. Any snapshot that sees it sees all below it.
#pragma once

#include "catalog/access.hpp"

namespace cdc::capture {

// no_lsn if none has been published.
Lsn read_horizon(Snapshot snapshot);

// A transaction that has an LSN but has not ended.
struct BlockingTransaction {
    Lsn lsn;
    TransactionId xid;
    bool is_prepared;
};

// The blocking transaction with the lowest LSN in a range, and the highest committed LSN below that transaction's.
struct Frontier {
    Lsn highest = no_lsn;
    std::optional<BlockingTransaction> blocker;
};

Frontier find_frontier(std::optional<ObjectId> instance, Lsn after, Lsn through);

enum class WaitPolicy { wait, go_on };

// Raises the horizon to the last commit before this call, or to just below a prepared transaction. With `go_on`, it
// also stops below an open transaction that has taken an LSN early. Writes nothing if there is no new commit.
// For work that waits for an instant rather than a commit: if the clock has passed `instant` and no commit has, the
// horizon rises to the clock.
Frontier publish_horizon(WaitPolicy policy, TimestampTz instant = DT_NOBEGIN);

// Says which prepared transaction holds the horizon back.
String describe(const BlockingTransaction& blocker);

} // namespace cdc::capture
