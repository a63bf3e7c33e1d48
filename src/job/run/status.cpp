#include "job/run/status.hpp"

#include "catalog/progress.hpp"
#include "control/status/monitors.hpp"
#include "job/context/runs.hpp"
#include "job/run/schedule.hpp"
#include "pg/role.hpp"

namespace cdc::job {
namespace {

// A step is shown as it was written, with whatever values its SQL holds.
String activity_of(const Run& run, bool shows_step) {
    if (run.status == run_status::waiting) {
        return text("run {} is waiting for a free worker slot", run.id);
    }
    if (!run.step.empty() && !shows_step) {
        return text("run {} is in process {}", run.id, run.pid);
    }
    return run.step.empty() ? text("run {} is starting", run.id)
                            : text("run {} is at step \"{}\" in process {}", run.id, run.step, run.pid);
}

control::Status status_of(const catalog::Object& job, const ScheduledRun* next, const String& no_worker) {
    control::Status status;
    status.name = job.name;
    status.kind = job.kind;
    status.state = job.paused ? "paused" : next != nullptr ? "scheduled" : "idle";
    status.is_only_monitored = !pg::acts_for(job.declared_owner);
    Strings details;
    if (const std::optional<Run> run = last_run(job.id)) {
        status.last_execution = run->started_at;
        if (is_under_way(*run)) {
            status.state = "running";
            status.progress = catalog::progress_of(job.id).value_or(run->progress);
            details.push_back(activity_of(*run, !status.is_only_monitored));
        } else if (!last_run(job.id).value_or(*run).has_succeeded()) {
            status.state = job.paused ? "paused" : "error";
            const LoggedError failure = failure_of(*run);
            status.last_error = status.is_only_monitored
                                    ? control::error_without_values(unpack_sql_state(failure.sqlstate))
                                    : failure.message;
        }
    }
    if (next != nullptr && !job.paused) {
        details.push_back(text("next run at {}", pg::to_text(TIMESTAMPTZOID, TimestampTzGetDatum(next->at))));
        if (!no_worker.empty()) {
            details.push_back(no_worker);
        }
    }
    status.detail = details.empty() ? std::nullopt : std::optional(join(details, "; "));
    return status;
}

} // namespace

Vector<control::Status> statuses(const String& no_worker) {
    const Map<ObjectId, ScheduledRun> scheduled = scheduled_runs_by_job();
    const bool is_monitor = control::is_monitor();
    Vector<control::Status> rows;
    for (const catalog::Object& job : catalog::objects_of_kind(catalog::kind::job)) {
        const auto next = scheduled.find(job.id);
        if (is_monitor || pg::acts_for(job.declared_owner)) {
            rows.push_back(status_of(job, next == scheduled.end() ? nullptr : &next->second, no_worker));
        }
    }
    return rows;
}

} // namespace cdc::job
