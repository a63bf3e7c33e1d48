// Which of a table's retained commits may lie between two times.
#pragma once

#include "capture/commit_log.hpp"
#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"

namespace cdc::store::audit {

struct CommitSpan {
    capture::Range range;  // that of a remote table may also have later commits
    bool is_whole = false; // no version from the first time on is older than these commits, apart from the first load
};

// Both times are included. There is no cursor before the first load.
CommitSpan commits_between(const catalog::Instance& instance, const std::optional<catalog::Cursor>& cursor,
                           TimestampTz from, TimestampTz to);

} // namespace cdc::store::audit
