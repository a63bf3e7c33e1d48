#include "capture/commit_times.hpp"

#include "capture/commit_log.hpp"

namespace cdc::capture {

// The cleanup of version 0.1.0 noted no time, but all its times were LSNs.
TimestampTz expired_time(const catalog::Cursor& cursor) {
    return cursor.remote_lsn != no_lsn ? cursor.remote_lsn : cursor.min_lsn - 1;
}

// The cursor is read last, so it accounts for each row that the scan has missed.
TimestampTz last_commit_time(ObjectId table, Lsn through, Snapshot snapshot) {
    if (CommitScan commits(table, {.through = through}, snapshot); commits.next(BackwardScanDirection)) {
        return commits.row().time();
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table);
    return cursor ? expired_time(*cursor) : DT_NOBEGIN;
}

Lsn lsn_at(ObjectId table, TimestampTz instant, Snapshot snapshot) {
    Lsn lsn = instant;
    for (CommitScan commits(table, {.after = instant}, snapshot); commits.next() && commits.row().time() <= instant;) {
        CHECK_FOR_INTERRUPTS();
        lsn = commits.row().lsn();
    }
    return lsn;
}

} // namespace cdc::capture
