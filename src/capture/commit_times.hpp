// Between the LSNs and the times of a table's commits. For a table that is captured in this database, the times rise
// with the LSNs and are never later than those. They are the same unless a subscription writes to the table.
#pragma once

#include "catalog/cursor.hpp"

namespace cdc::capture {

// The changes that cleanup has removed, and the first load, are those at or before this instant.
TimestampTz expired_time(const catalog::Cursor& cursor);

// The time of a table's last commit up to an LSN, whether or not it is retained. Each later commit has a later time.
TimestampTz last_commit_time(ObjectId table, Lsn through, Snapshot snapshot);

// An LSN that parts a table's retained commits as an instant does: those above it are the later ones.
Lsn lsn_at(ObjectId table, TimestampTz instant, Snapshot snapshot);

} // namespace cdc::capture
