#include "store/audit/commit_span.hpp"

#include "store/schema/method.hpp"

namespace cdc::store::audit {

// What the enabling transaction changed is part of the first load. A commit time is the LSN unless it comes from
// another database, whose commits arrive in the order of their times.
CommitSpan commits_between(const catalog::Instance& instance, const std::optional<catalog::Cursor>& cursor,
                           TimestampTz from, TimestampTz to) {
    const Lsn expired = std::max(instance.start_lsn, cursor ? cursor->min_lsn - 1 : no_lsn);
    if (has_local_times(instance.id)) {
        const bool has_only_load = !cursor || (expired == instance.start_lsn && cursor->history_from == expired);
        return {{std::max(expired, std::max(from, no_lsn) - 1), to}, has_only_load || from > expired};
    }
    if (from != DT_NOBEGIN) {
        for (capture::CommitScan commits(instance.id, {.after = expired}, GetActiveSnapshot());
             commits.next(BackwardScanDirection);) {
            CHECK_FOR_INTERRUPTS();
            if (commits.row().changes() > 0 && commits.row().time() < from) {
                return {{.after = commits.row().lsn()}, true};
            }
        }
    }
    return {{.after = expired}, !cursor};
}

} // namespace cdc::store::audit
