#include "monitor/health.hpp"

#include "transform/declare/describe.hpp"
#include "capture/commit_log.hpp"
#include "capture/horizon.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/progress.hpp"
#include "catalog/version.hpp"
#include "control/schedule/run.hpp"
#include "control/status/monitors.hpp"
#include "job/context/runs.hpp"
#include "job/run/schedule.hpp"
#include "monitor/report.hpp"
#include "store/lifecycle/uncaptured.hpp"
#include "store/load/sweep.hpp"
#include "store/schema/task.hpp"
#include "store/write/cleanup.hpp"
#include "worker/wake.hpp"

namespace cdc::monitor {
namespace {

// No worker runs until the extension is updated, so a version conflict is reported in place of the missing worker.
void check_version_and_worker(Report& report) {
    const Vector<catalog::Object>& objects = report.objects();
    if (const String conflict = catalog::version_conflict(); !conflict.empty()) {
        if (!objects.empty() || control::is_monitor()) {
            report.add_for_database(conflict);
        }
        return;
    }
    const Map<ObjectId, job::ScheduledRun> scheduled = job::scheduled_runs_by_job();
    const auto needs_worker = [&](const catalog::Object& each) {
        return control::has_state(each) || (scheduled.contains(each.id) && !each.paused);
    };
    if (const String absence = worker::lasting_absence(report.overdue());
        !absence.empty() && std::any_of(objects.begin(), objects.end(), needs_worker)) {
        report.add_for_database(absence);
    }
}

// A standby can't tell which transactions are open. There, the changes that wait behind one show as lag.
void check_horizon(Report& report) {
    if (RecoveryInProgress() || std::none_of(report.objects().begin(), report.objects().end(), control::has_state)) {
        return;
    }
    const Lsn horizon = capture::read_horizon(report.snapshot());
    if (const auto blocker = capture::find_frontier(std::nullopt, horizon, report.overdue()).blocker) {
        report.add_for_database(text("the horizon is held back by {}", capture::describe(*blocker)));
    }
}

// What is wrong with a table or a model, as the end of a sentence that starts with "it".
class Diagnosis {
public:
    explicit Diagnosis(const Report& report)
        : report_(report), states_(report.snapshot(), control::States::Pauses::ignored) {}

    // Empty if all is well.
    String of(const catalog::Object& object) {
        const control::State state = control::without_values(states_.of(object), object.id);
        if (!state.error.empty()) {
            return text("is in error: {}", state.error);
        }
        if (!state.defect.empty()) {
            return text("is stale: {}", state.defect);
        }
        const Set<ObjectId> tables = catalog::tables_behind(object);
        const TimestampTz overdue = report_.overdue() - longest_wait(tables);
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object.id, report_.snapshot());
        if (!cursor) {
            return StringView(state.name) == "loading" && is_load_overdue(object, tables, overdue)
                       ? text("has waited more than {} for its load", report_.max_lag())
                       : String();
        }
        if (state.since && *state.since < overdue) {
            return text("is stale: {}", state.reason);
        }
        return has_changes_before(object, overdue) ? text("lags by more than {}", report_.max_lag()) : String();
    }

private:
    // The time that the slowest of some tables waits for its task's turn. The default, a second, counts as none, so
    // that max_lag is then the limit of cdc.status.lag.
    int64 longest_wait(const Set<ObjectId>& tables) {
        int64 longest = 0;
        for (const ObjectId table : tables) {
            const auto [wait, is_new] = waits_.try_emplace(table);
            if (is_new) {
                const ObjectId task = catalog::find_object(table).value_or(catalog::Object{}).task;
                const catalog::Options options = catalog::find_object(task).value_or(catalog::Object{}).options;
                wait->second = pg::microseconds_of(options.interval("apply_interval").value_or(Interval{}));
            }
            longest = std::max(longest, wait->second);
        }
        return longest > USECS_PER_SEC ? longest : 0;
    }

    // A load that is under way may take hours, and so may a model's wait for the load of a table.
    bool is_load_overdue(const catalog::Object& object, const Set<ObjectId>& tables, TimestampTz overdue) const {
        const auto is_awaited = [&](ObjectId table) {
            return table != object.id && !catalog::read_cursor(table, report_.snapshot());
        };
        const bool is_under_way = catalog::progress_of(object.id) ||
                                  (store::sweep_progress(object.id, report_.snapshot()) && !control::is_paused(object));
        return !is_under_way && std::none_of(tables.begin(), tables.end(), is_awaited) &&
               catalog::state_since(object.id).value_or(overdue) < overdue;
    }

    // The scan stops at the first change, whatever the size of the backlog.
    bool has_changes_before(const catalog::Object& object, Lsn overdue) const {
        for (const auto& [table, position] : control::positions_of(object.id, report_.snapshot())) {
            for (capture::CommitScan commits(table, {position, overdue}, report_.snapshot()); commits.next();) {
                if (commits.row().changes() > 0) {
                    return true;
                }
            }
        }
        return false;
    }

    const Report& report_;
    control::States states_;
    Map<ObjectId, int64> waits_;
};

// A pause is no problem in itself, but neither does it excuse one.
void check_tables_and_models(Report& report) {
    Diagnosis diagnosis(report);
    for (const catalog::Object& object : report.objects()) {
        CHECK_FOR_INTERRUPTS();
        if (const String problem = control::has_state(object) ? diagnosis.of(object) : String(); !problem.empty()) {
            report.add(object, text("it {}{}", control::is_paused(object) ? "is paused and " : "", problem));
        }
    }
}

// The number is left to cdc.status, so that the text stays the same while the problem lasts.
void check_violations(Report& report) {
    for (const catalog::Object& object : report.objects()) {
        if (transform::violations_of(object) > 0) {
            report.add(object, "it has violations");
        }
    }
}

// A table that has no key, or is excepted, is how its owner wants it.
void check_followed_schemas(Report& report) {
    for (const QualifiedName& table : store::tables_that_fail(report.overdue())) {
        report.add_for_table(table, "it could not be captured; cdc.uncaptured_tables gives the reason");
    }
}

// The owner of a consumer is told, and so is whoever may read a table that it holds. A model that holds one lags.
void check_consumers(Report& report) {
    Set<ObjectId> shown;
    for (const catalog::Object& object : report.objects()) {
        shown.insert(object.id);
    }
    const int64 grace = GetCurrentTimestamp() - report.overdue();
    for (const catalog::Object& consumer : catalog::objects_of_kind(catalog::kind::consumer)) {
        Strings by_changes;
        Strings by_snapshot;
        const Lsn position = catalog::read_cursor(consumer.id).value_or(catalog::Cursor{}).lsn;
        for (const ObjectId id : catalog::dependencies_of(consumer.id)) {
            const std::optional<catalog::Object> table =
                shown.contains(consumer.id) || shown.contains(id) ? catalog::find_object(id) : std::nullopt;
            const auto name = [&] { return catalog::find_object(catalog::transform_of(id)).value_or(*table).name; };
            if (table && store::has_expired_changes(*table, position, grace)) {
                by_changes.push_back(name());
            }
            if (table && store::has_expired_snapshot(*table, consumer.id, grace)) {
                by_snapshot.push_back(name());
            }
        }
        if (!by_changes.empty()) {
            report.add(consumer, text("its unread changes hold back the cleanup of {}", join(by_changes)));
        }
        if (!by_snapshot.empty()) {
            report.add(consumer, text("its unread snapshot holds back the cleanup of {}", join(by_snapshot)));
        }
    }
}

// Pausing a job is the way to accept that its last run has failed.
void check_jobs(Report& report) {
    const Map<ObjectId, job::ScheduledRun> scheduled = job::scheduled_runs_by_job();
    for (const catalog::Object& object : report.objects()) {
        if (object.kind != catalog::kind::job || object.paused) {
            continue;
        }
        const std::optional<job::Run> run = job::last_run(object.id);
        const auto next = scheduled.find(object.id);
        if (run && job::is_under_way(*run)) {
            if (run->status == job::run_status::waiting && run->started_at < report.overdue()) {
                report.add(object, text("its run has waited more than {} for a free worker slot", report.max_lag()));
            }
        } else if (run && !job::find_run(run->id).value_or(*run).has_succeeded()) { // it may have ended just now
            const char* sqlstate = unpack_sql_state(job::failure_of(*run).sqlstate);
            report.add(object, text("its last run failed: {}", control::error_without_values(sqlstate)));
        } else if (next != scheduled.end() && next->second.at < report.overdue() &&
                   !(run && run->finished_at >= report.overdue())) {
            // A run that outlasts its period makes the next one late, which then starts at once.
            report.add(object, text("its scheduled run is more than {} late", report.max_lag()));
        }
    }
}

// Another kind of problem is one more function in this list.
constexpr std::array checks{
    check_version_and_worker, check_horizon, check_tables_and_models, check_violations, check_followed_schemas,
    check_consumers,          check_jobs};

} // namespace

Vector<Problem> find_problems(const Interval& max_lag) {
    store::require_positive("max_lag", max_lag, true);
    catalog::hold_positions();
    const pg::LatestSnapshot snapshot;
    Report report(max_lag, snapshot);
    for (const auto check : checks) {
        check(report);
    }
    return report.problems();
}

} // namespace cdc::monitor
