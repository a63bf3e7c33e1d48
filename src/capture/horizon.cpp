#include "capture/horizon.hpp"

#include "capture/clock.hpp"
#include "capture/commit_log.hpp"
#include "catalog/writer.hpp"

extern "C" {
#include "access/subtrans.h"
#include "access/xlog.h"
}

namespace cdc::capture {
namespace {

std::optional<String> prepared_name(TransactionId xid) {
    const Vector<pg::Row> rows = catalog::query("SELECT gid FROM pg_prepared_xacts WHERE transaction = $1",
                                                {pg::Value(XIDOID, TransactionIdGetDatum(xid))});
    return rows.empty() ? std::nullopt : rows.front().optional<String>(0);
}

// Publishers insert and never update, so that none waits for another's transaction.
void store(Lsn horizon, Lsn previous) {
    Assert(horizon > previous);
    catalog::insert("horizons", {horizon});
    // The commits below it may have been asynchronous.
    XLogFlush(XactLastRecEnd);
    ForceSyncCommit();
    catalog::execute(R"(
        DELETE FROM cdc.horizons
        WHERE ctid = ANY (ARRAY(SELECT ctid FROM cdc.horizons WHERE lsn = $1 FOR UPDATE SKIP LOCKED)))",
                     {previous});
}

} // namespace

Lsn read_horizon(Snapshot snapshot) {
    pg::IndexScan horizons(catalog::relation("horizons"), catalog::relation("horizons_lsn_idx"), snapshot);
    horizons.seek({});
    return horizons.next(BackwardScanDirection) ? horizons.row().get<int64>(0) : no_lsn;
}

Frontier find_frontier(std::optional<ObjectId> instance, Lsn after, Lsn through) {
    SnapshotData dirty{};
    InitDirtySnapshot(dirty);
    Frontier frontier{.highest = after, .blocker = {}};
    for (CommitScan commits(instance, {after, through}, &dirty); commits.next();) {
        CHECK_FOR_INTERRUPTS();
        // An open update of a commit row counts for nothing: the scan meets the earlier version, before or after it.
        if (!TransactionIdIsValid(dirty.xmin)) {
            frontier.highest = commits.row().lsn();
        } else if (!commits.row().is_rewritten()) {
            const TransactionId xid = SubTransGetTopmostTransaction(dirty.xmin);
            frontier.blocker = {commits.row().lsn(), xid, prepared_name(xid).has_value()};
            break;
        }
    }
    return frontier;
}

Frontier publish_horizon(WaitPolicy policy, TimestampTz instant) {
    const Lsn previous = read_horizon(pg::LatestSnapshot());
    const Lsn drawn = clock::settle();
    Frontier frontier = find_frontier(std::nullopt, previous, drawn);
    while (policy == WaitPolicy::wait && frontier.blocker && !frontier.blocker->is_prepared) {
        XactLockTableWait(frontier.blocker->xid, nullptr, nullptr, XLTW_None);
        frontier = find_frontier(std::nullopt, frontier.highest, drawn);
    }
    Assert(!frontier.blocker || frontier.highest <= frontier.blocker->lsn);
    if (!frontier.blocker && frontier.highest < instant && instant <= drawn) {
        frontier.highest = drawn;
    }
    if (frontier.highest > previous) {
        store(frontier.highest, previous);
    }
    return frontier;
}

String describe(const BlockingTransaction& blocker) {
    const std::optional<String> name = prepared_name(blocker.xid);
    return name ? text("prepared transaction {}", Sql(Literal{*name}).text())
                : text("open transaction {}", blocker.xid);
}

} // namespace cdc::capture
