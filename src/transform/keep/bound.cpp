#include "transform/keep/bound.hpp"

#include "capture/commit_log.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/subscribed.hpp"
#include "store/read/subscriptions.hpp"
#include "store/schema/method.hpp"

extern "C" {
#include "postmaster/bgworker.h"
}

namespace cdc::transform {
namespace {

// How long a remote commit may take to be offered, beyond the interval between pulls.
constexpr int64 usual_delay = 5 * USECS_PER_SEC;

// The last instant up to which waiting is not expected to bring a table another change.
TimestampTz settled_through(ObjectId table, Lsn through) {
    const catalog::Cursor cursor = catalog::read_cursor(table, GetActiveSnapshot()).value_or(catalog::Cursor{});
    const catalog::InstanceState state = catalog::instance_state(table);
    const bool is_derived = state.capture == catalog::transform_capture;
    const bool is_subscribed = catalog::is_subscribed(table);
    if (!is_derived && !is_subscribed && (!state.enabled || store::method_of(table).can_compare())) {
        return through;
    }
    TimestampTz settled = is_derived && cursor.remote_lsn != no_lsn ? cursor.remote_lsn - 1 : through;

    // Whoever calls cdc_apply expects to see what has been committed.
    if (is_subscribed && MyBgworkerEntry != nullptr) {
        settled = std::max(store::replicated_through({table}, through, GetActiveSnapshot()),
                           GetCurrentTimestamp() - usual_delay);
    } else if (!is_derived && MyBgworkerEntry != nullptr) {
        const catalog::Object task = catalog::get_object(catalog::get_object(table).task);
        const int64 interval = pg::microseconds_of(task.options.interval("apply_interval").value_or(Interval{}));
        settled = std::max(cursor.remote_lsn, GetCurrentTimestamp() - interval - usual_delay);
    }
    if (capture::CommitScan later(table, {.after = through}, GetActiveSnapshot()); later.next()) {
        settled = std::min(settled, later.row().time() - 1);
    }
    return settled;
}

} // namespace

ApplyBound find_bound(ObjectId transform, Lsn read, Lsn known, Lsn through, TimestampTz at_least) {
    const Set<ObjectId> tables = catalog::tables_feeding(transform);
    ApplyBound bound{.instant = through, .read_through = through};
    for (const ObjectId table : tables) {
        bound.instant = std::min(bound.instant, settled_through(table, through));
    }
    bound.instant = std::max(bound.instant, at_least);
    for (const ObjectId table : tables) {
        for (capture::CommitScan commits(table, {read, through}, GetActiveSnapshot()); commits.next();) {
            CHECK_FOR_INTERRUPTS();
            const capture::CommitRow commit = commits.row();
            if (commit.lsn() > known) {
                bound.first_new = commit.changes() > 0 ? std::min(bound.first_new, commit.time()) : bound.first_new;
                bound.first_new_lsn = std::min(bound.first_new_lsn, commit.lsn());
            }
            if (commit.time() <= bound.instant) {
                bound.last_commit = std::max(bound.last_commit, commit.time());
            } else {
                bound.held_from = std::min(bound.held_from, commit.time());
                bound.read_through = std::min(bound.read_through, commit.lsn() - 1);
            }
        }
    }
    return bound;
}

} // namespace cdc::transform
