#include "control/status/status.hpp"

#include "transform/declare/describe.hpp"
#include "control/schedule/backlog.hpp"
#include "control/schedule/copy_progress.hpp"
#include "control/schedule/lock_budget.hpp"
#include "control/schedule/run.hpp"
#include "capture/commit_log.hpp"
#include "capture/horizon.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "store/write/cleanup.hpp"
#include "catalog/progress.hpp"
#include "store/views/grants.hpp"
#include "store/views/row_security.hpp"
#include "model/base/model.hpp"
#include "control/status/monitors.hpp"
#include "store/load/sweep.hpp"

namespace cdc::control {
namespace {

void count_pending(Status& status, ObjectId object, Snapshot snapshot) {
    const TimestampTz now = GetCurrentTimestamp();
    for (const auto& [table, after] : positions_of(object, snapshot)) {
        for (capture::CommitScan commits(table, {.after = after}, snapshot); commits.next();) {
            CHECK_FOR_INTERRUPTS();
            if (const capture::CommitRow commit = commits.row(); commit.changes() > 0) {
                status.pending_changes += commit.changes();
                status.lag_microseconds = std::max(status.lag_microseconds, now - commit.time());
            }
        }
    }
}

std::optional<String> sources_of(const catalog::Object& object) {
    Strings names;
    const Vector<ObjectId> inputs =
        object.kind != catalog::kind::table ? catalog::dependencies_of(object.id) : Vector<ObjectId>{object.id};
    for (const ObjectId id : inputs) {
        if (const auto source = pg::find_name(catalog::find_relation(id, catalog::role::source))) {
            names.push_back(pg::display_name(*source));
        } else if (const auto input = id == object.id ? std::nullopt : catalog::find_object(id)) {
            names.push_back(input->name);
        }
    }
    return names.empty() ? std::nullopt : std::optional(join(names));
}

Strings holding_back_cleanup(const catalog::Object& object) {
    const std::optional<catalog::Object> table =
        object.is_transform() ? catalog::find_object(catalog::store_of(object.id)) : object;
    return table && table->kind == catalog::kind::table ? store::holding_back_cleanup(*table) : Strings();
}

void describe_copy(const catalog::Object& sink, Snapshot snapshot, Status& status, Strings& details) {
    Strings tables;
    std::ranges::transform(awaited_copies(sink, snapshot), std::back_inserter(tables), &sink::SourceEntry::table);
    if (!tables.empty()) {
        details.push_back(text("it has yet to copy {}", join(tables)));
        status.progress = copy_progress(sink.id);
    }
}

// Nothing is locked, so an object can be dropped while its row is put together, which then describes no real state.
void remove_dropped(Vector<Status>& rows) {
    Set<String> names;
    for (const catalog::Object& object : catalog::all_objects()) {
        names.insert(object.name);
    }
    const auto is_dropped = [&](const Status& row) { return !names.contains(row.name); };
    rows.erase(std::remove_if(rows.begin(), rows.end(), is_dropped), rows.end());
}

} // namespace

Vector<Status> statuses(const String& no_worker) {
    catalog::hold_positions();
    const pg::LatestSnapshot snapshot;
    States states(snapshot);
    Strings general;
    if (!no_worker.empty()) {
        general.push_back(no_worker);
    }
    if (const capture::Frontier frontier =
            RecoveryInProgress() ? capture::Frontier{}
                                 : capture::find_frontier(std::nullopt, capture::read_horizon(snapshot), last_lsn);
        frontier.blocker && frontier.blocker->is_prepared) {
        general.push_back(text("waiting for {}", capture::describe(*frontier.blocker)));
    }
    const Set<ObjectId> large_tasks = tasks_too_large();
    const bool monitors = is_monitor();
    Vector<Status> rows;
    for (const catalog::Object& object : catalog::all_objects()) {
        if (!has_state(object)) {
            continue;
        }
        const bool may_read = store::may_read(object.id);
        if (!may_read && !monitors) {
            continue;
        }
        const auto sees_values = [&] { return may_read && store::sees_all_rows(object.id); };
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object.id, snapshot);
        Status status;
        status.name = object.name;
        status.kind = object.kind;
        status.source = sources_of(object);
        status.is_only_monitored = !may_read;
        State state = states.of(object);
        if (monitors && (!state.error.empty() || state.is_reason_of_mark) && !sees_values()) {
            state = without_values(state, object.id);
        }
        status.state = state.name;
        status.lag_microseconds = state.since ? std::max<int64>(GetCurrentTimestamp() - *state.since, 0) : 0;
        count_pending(status, object.id, snapshot);
        status.applied_lsn = applied_through(object, snapshot);
        status.last_execution = cursor ? std::optional(cursor->applied_at) : std::nullopt;
        const std::optional<store::SweepProgress> sweep = store::sweep_progress(object.id, snapshot);
        status.progress = sweep ? sweep->done : catalog::progress_of(object.id);
        if (!state.error.empty()) {
            status.last_error = monitors || sees_values() ? state.error : "hidden by row security";
        }
        Strings details = general;
        if (!state.reason.empty()) {
            details.insert(details.begin(), state.reason);
        }
        if (!object.is_model() && large_tasks.contains(object.task)) {
            details.emplace_back("its task is too large for one transaction, so it is applied in several when many of "
                                 "its tables change: raise max_locks_per_transaction");
        }
        if (sweep && (monitors || sees_values())) {
            details.push_back(sweep->description);
        }
        if (object.kind == catalog::kind::sink) {
            describe_copy(object, snapshot, status, details);
        }
        if (const Strings holders = holding_back_cleanup(object); !holders.empty()) {
            details.push_back(text("cleanup waits for {}", join(holders)));
        }
        for (String& remark : object.is_model() ? model::remarks(object) : Strings()) {
            details.push_back(std::move(remark));
        }
        if (const int64 violations = transform::violations_of(object); violations > 0) {
            details.insert(details.begin(), text("{} {}", violations, violations == 1 ? "violation" : "violations"));
        }
        status.detail = details.empty() ? std::nullopt : std::optional(join(details, "; "));
        rows.push_back(std::move(status));
    }
    remove_dropped(rows);
    return rows;
}

} // namespace cdc::control
