#include "store/read/derived_progress.hpp"

#include "capture/commit_log.hpp"
#include "capture/transaction.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"
#include "store/read/restated.hpp"

namespace cdc::store {
namespace {

// Where the changes begin that a store has yet to get.
struct Unapplied {
    Lsn lsn = last_lsn;
    TimestampTz time = DT_NOEND;

    void include(const Unapplied& other) {
        lsn = std::min(lsn, other.lsn);
        time = std::min(time, other.time);
    }
};

class Walk {
public:
    Walk(Snapshot snapshot, Snapshot commits) : snapshot_(snapshot), commits_(commits) {}

    Unapplied of_store(ObjectId store) {
        if (const auto known = stores_.find(store); known != stores_.end()) {
            return known->second;
        }
        const Unapplied first = walk_store(store);
        stores_.emplace(store, first);
        return first;
    }

    Unapplied of_vault(ObjectId model) {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(model, snapshot_);
        Set<ObjectId> seen;
        return cursor ? of_model(model, cursor->lsn, false, seen) : Unapplied{no_lsn, DT_NOBEGIN};
    }

private:
    Unapplied walk_store(ObjectId store) {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(store, snapshot_);
        if (!cursor) {
            return {no_lsn, DT_NOBEGIN};
        }
        const ObjectId transform = catalog::transform_of(store);
        const Lsn applied = catalog::read_cursor(transform, snapshot_).value_or(*cursor).lsn;
        const Lsn position = std::max(cursor->lsn, applied);
        Set<ObjectId> seen;
        Unapplied first = of_model(transform, position, true, seen);
        if (const TimestampTz next = cursor->remote_lsn; next != no_lsn) {
            // Only a change that comes late, from another server, can alter an instant that has been evaluated.
            first = {std::max(next, position + 1), first.time <= position ? std::min(first.time, next) : next};
        }
        if (applied < position && is_behind_restating(transform, applied, snapshot_)) {
            first.include({.time = applied + 1});
        }
        // What restating has announced counts as unapplied until the changes of its LSN have joined it.
        first.include({.lsn = capture::first_commit(store, {.after = position}, commits_).value_or(last_lsn)});
        return first;
    }

    Unapplied of_model(ObjectId model, Lsn position, bool is_transform, Set<ObjectId>& seen) {
        check_stack_depth();
        Unapplied first{.time = is_due(model) ? DT_NOBEGIN : DT_NOEND};
        for (const catalog::Dependency& edge : catalog::edges_from(model)) {
            const catalog::InstanceState state = catalog::instance_state(edge.input);
            const bool is_table = state.enabled || state.start_lsn != no_lsn;
            if (!(is_table || is_transform || edge.is_following) || !seen.insert(edge.input).second) {
                continue;
            }
            first.include(is_table ? of_table(edge.input, position) : of_model(edge.input, position, false, seen));
            if (state.capture == catalog::transform_capture) {
                first.include(of_store(edge.input));
            }
        }
        return first;
    }

    Unapplied of_table(ObjectId table, Lsn position) const {
        Unapplied first;
        if (capture::own_batch(table) != nullptr || catalog::is_stale(table, snapshot_) ||
            restated_through(table, snapshot_) > position) {
            first.time = position + 1;
        }
        for (capture::CommitScan commits(table, {.after = position}, commits_); commits.next();) {
            first.include({commits.row().lsn(), commits.row().time()});
            if (commits.row().changes() > 0) {
                break;
            }
        }
        return first;
    }

    // A model that is due may have to restate its past.
    bool is_due(ObjectId model) const {
        constexpr int due_column = 7;
        bool due = false;
        catalog::scan("objects", "objects_pkey", Int32GetDatum(model), snapshot_,
                      [&](const pg::Row& row) { due = row.get<bool>(due_column); });
        return due;
    }

    Snapshot snapshot_;
    Snapshot commits_;
    Map<ObjectId, Unapplied> stores_;
};

} // namespace

Lsn first_unapplied_lsn(ObjectId store, Snapshot snapshot, Snapshot commits) {
    return Walk(snapshot, commits).of_store(store).lsn;
}

std::optional<Lsn> derived_bound(ObjectId store, Lsn horizon, Snapshot snapshot) {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(store, snapshot);
    if (!cursor) {
        return std::nullopt;
    }
    return std::min(horizon, std::max(cursor->lsn, first_unapplied_lsn(store, snapshot, snapshot) - 1));
}

TimestampTz first_unapplied_instant(ObjectId store, Snapshot snapshot) {
    return Walk(snapshot, snapshot).of_store(store).time;
}

TimestampTz first_unapplied_in_vault(ObjectId model, Snapshot snapshot) {
    return Walk(snapshot, snapshot).of_vault(model).time;
}

// The cursor's remote_lsn is free, since nothing is pulled into a transform's store.
void set_next_instant(catalog::Cursor& cursor, std::optional<TimestampTz> instant) {
    cursor.remote_lsn = instant ? std::max(*instant, no_lsn + 1) : no_lsn;
}

} // namespace cdc::store
