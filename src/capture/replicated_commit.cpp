#include "capture/replicated_commit.hpp"

#include "capture/clock.hpp"
#include "capture/commit_log.hpp"
#include "capture/commit_times.hpp"
#include "catalog/subscribed.hpp"
#include "pg/compat_subscription.hpp"

namespace cdc::capture {
namespace {

// This worker's previous commit, whose time was after that of each earlier commit to the subscription's tables.
struct {
    Lsn lsn = no_lsn;
    TimestampTz time = DT_NOBEGIN;
} previous;

// Up to this many microseconds of the commit log are read, rather than the last commit of each subscribed table.
constexpr int64 longest_log_scan = USECS_PER_SEC;

} // namespace

bool ReplicatedCommit::is_under_way() {
    return pg::compat::own_subscription() != nullptr && catalog::lists_subscribed();
}

ReplicatedCommit::ReplicatedCommit(const Vector<ObjectId>& tables)
    : tables_(tables), subscription_(pg::compat::own_subscription()) {
    for (const char* table : {"subscribed", "cursors"}) {
        LockRelationOid(catalog::relation(table), AccessShareLock);
    }
    for (const char* index : {"subscribed_object_idx", "cursors_pkey"}) {
        LockRelationOid(catalog::relation(index), AccessShareLock);
    }
    for (const ObjectId table : tables) {
        catalog::note_subscribed(table, subscription_);
    }
}

TimestampTz ReplicatedCommit::time_at(Lsn lsn) const {
    TimestampTz time = pg::compat::publishers_time().value_or(lsn);
    if (time < lsn) {
        clock::await_commit_rows(lsn);
        time = std::max(time, latest_time_below(lsn, time) + 1);
    }
    previous = {lsn, std::min(time, lsn)};
    return previous.time;
}

// The latest time of anyone's commit to the subscription's tables. Times before `wanted` may be left out. The snapshot
// is a dirty one, since transactions that are prepared or still committing count.
TimestampTz ReplicatedCommit::latest_time_below(Lsn lsn, TimestampTz wanted) const {
    SnapshotData dirty{};
    InitDirtySnapshot(dirty);
    TimestampTz latest = previous.time;
    const auto include = [&](ObjectId table) { latest = std::max(latest, last_commit_time(table, lsn - 1, &dirty)); };
    if (lsn - previous.lsn > longest_log_scan) {
        std::ranges::for_each(catalog::subscribed_tables(subscription_), include);
        return latest;
    }
    // A table may be new to the subscription, or have lost its last commit row to cleanup.
    std::ranges::for_each(tables_, include);
    Map<ObjectId, TimestampTz> others;
    for (CommitScan commits(std::nullopt, {std::max(previous.lsn, wanted - 1), lsn - 1}, &dirty); commits.next();) {
        if (commits.row().time() > latest) {
            others[commits.row().instance()] = commits.row().time();
        }
    }
    for (const auto& [table, time] : others) {
        if (time > latest && contains(catalog::subscriptions_of(table), subscription_)) {
            latest = time;
        }
    }
    return latest;
}

} // namespace cdc::capture
