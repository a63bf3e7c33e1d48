#include "transform/keep/reach.hpp"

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

Reach find_reach(ObjectId transform, Lsn read, Lsn known, Lsn through, TimestampTz at_least) {
    const Set<ObjectId> tables = catalog::tables_feeding(transform);
    Reach reach{.instant = through, .read_through = through};
    for (const ObjectId table : tables) {
        reach.instant = std::min(reach.instant, settled_through(table, through));
    }
    reach.instant = std::max(reach.instant, at_least);
    for (const ObjectId table : tables) {
        for (capture::CommitScan commits(table, {read, through}, GetActiveSnapshot()); commits.next();) {
            CHECK_FOR_INTERRUPTS();
            const capture::CommitRow commit = commits.row();
            if (commit.lsn() > known) {
                reach.first_new = commit.changes() > 0 ? std::min(reach.first_new, commit.time()) : reach.first_new;
                reach.first_new_lsn = std::min(reach.first_new_lsn, commit.lsn());
            }
            if (commit.time() <= reach.instant) {
                reach.last_commit = std::max(reach.last_commit, commit.time());
            } else {
                reach.held_from = std::min(reach.held_from, commit.time());
                reach.read_through = std::min(reach.read_through, commit.lsn() - 1);
            }
        }
    }
    return reach;
}

Set<ObjectId> instances_behind(const catalog::Object& object) {
    check_stack_depth();
    Set<ObjectId> instances = catalog::tables_behind(object);
    for (const ObjectId id : Set<ObjectId>(instances)) {
        if (const ObjectId upstream = catalog::transform_of(id)) {
            instances.merge(instances_behind(catalog::get_object(upstream)));
        }
    }
    return instances;
}

std::optional<InstantLsns> InstantLsns::within(const Vector<TimestampTz>& instants, Lsn first, Lsn last) {
    int64 left = std::ssize(instants);
    if (left > 0 && left > last - first + 1) {
        return std::nullopt;
    }
    InstantLsns result;
    Lsn next = first;
    for (const TimestampTz instant : instants) {
        const Lsn lsn = std::clamp(instant, next, last - --left);
        result.lsns_.emplace_hint(result.lsns_.end(), instant, lsn);
        next = lsn + 1;
    }
    return result;
}

} // namespace cdc::transform
