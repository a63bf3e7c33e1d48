#include "capture/private_horizon.hpp"

#include "capture/clock.hpp"
#include "capture/commit_log.hpp"
#include "capture/horizon.hpp"

extern "C" {
#include "access/transam.h"
#include "access/xlog.h"
}

namespace cdc::capture {
namespace {

// The server remembers where an asynchronous commit ends in the log. Other commits were flushed before they showed.
void flush_commits(Range range) {
    XLogRecPtr end = InvalidXLogRecPtr;
    const pg::LatestSnapshot snapshot;
    pg::IndexScan rows(catalog::relation("commits"), catalog::relation("commits_lsn_idx"), snapshot);
    rows.seek({{0, BTGreaterStrategyNumber, Int64GetDatum(range.after)},
               {0, BTLessEqualStrategyNumber, Int64GetDatum(range.through)}});
    while (rows.next(ForwardScanDirection)) {
        CHECK_FOR_INTERRUPTS();
        const HeapTupleHeaderData* row = ExecFetchSlotHeapTuple(rows.slot(), false, nullptr)->t_data;
        end = std::max(end, TransactionIdGetCommitLSN(HeapTupleHeaderGetXmin(row)));
    }
    XLogFlush(end);
}

} // namespace

Lsn find_private_horizon(Lsn published, TimestampTz deadline) {
    const Lsn horizon = find_frontier(std::nullopt, published, clock::settle(deadline)).highest;
    flush_commits({published, horizon});
    return horizon;
}

} // namespace cdc::capture
