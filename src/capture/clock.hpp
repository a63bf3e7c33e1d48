// The server-wide clock that orders commits. It counts microseconds, and never repeats or steps back.
#pragma once

#include "catalog/access.hpp"

namespace cdc::capture::clock {

// A value above every earlier one, and above all that this database has stored.
int64 draw();

// Tells this backend's parallel workers the key of its transaction, which it has drawn; 0 when it has none.
void share_key(int64 key);
int64 leaders_key();

// Draws a commit's LSN. Until end_commit(), no horizon is published at or above it.
Lsn begin_commit();
void end_commit();

// Says that the commit has written its commit rows; and waits until each commit with a lower LSN has, or has ended.
// await_commit_rows() never waits for the disk or for a standby.
void note_commit_rows();
void await_commit_rows(Lsn below);

// Draws a value, and waits until each commit with a lower LSN has called end_commit(), or for lock_timeout. At the
// deadline it returns a lower value instead, at or below which every commit has called end_commit().
Lsn settle(TimestampTz deadline = DT_NOEND);

} // namespace cdc::capture::clock
