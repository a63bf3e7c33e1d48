#include "worker/dispatcher.hpp"

#include "job/run/schedule.hpp"
#include "pg/error.hpp"
#include "store/write/cleanup.hpp"
#include "worker/job_process.hpp"
#include "worker/registry.hpp"

namespace cdc::worker {
namespace {

constexpr int64 between_turns = 1 * seconds;
constexpr int64 between_turns_when_late = 200 * milliseconds;
constexpr int64 between_log_cleanups = 600 * seconds;

// Returns false if the run must go on waiting. A run that can't start has failed.
bool start_run(const catalog::Object& job, const job::Run& run) {
    bool has_slot = true;
    if (const ErrorData* error = pg::attempt([&] { has_slot = start_job_process(job, run.id); })) {
        job::log_error(run, job.name, {error->sqlerrcode, job::message_of(*error)});
        job::end_run(run, job::run_status::failed);
    } else if (const char* status = has_slot ? job::run_status::running : job::run_status::waiting;
               run.status != status) {
        job::set_status(run.id, status);
    }
    if (!has_slot) {
        log_shortage(GetCurrentTimestamp());
    }
    return has_slot;
}

// Starts a waiting run, or records one that was cut off as failed. Returns whether the run is still waiting.
bool start_or_close(const job::Run& seen) {
    if ((seen.status != job::run_status::waiting && job::is_under_way(seen)) || !catalog::try_lock_object(seen.job)) {
        return false;
    }
    const std::optional<job::Run> run = job::find_run(seen.id);
    if (run && run->status == job::run_status::waiting) {
        return !start_run(catalog::get_object(run->job), *run);
    }
    return run && job::take_up_if_cut_off(*run);
}

// However many of its times have passed, a job runs once. Returns false if the job has to wait for its last run to end.
bool start_scheduled(const job::ScheduledRun& due, TimestampTz now) {
    if (job::last_run(due.job).value_or(job::Run{}).is_open() || !catalog::try_lock_object(due.job)) {
        return false;
    }
    const Vector<job::ScheduledRun> latest = job::scheduled_runs();
    const auto is_same = [&](const job::ScheduledRun& a) { return a.job == due.job && a.at == due.at && !a.is_paused; };
    if (std::none_of(latest.begin(), latest.end(), is_same)) {
        return true;
    }
    const catalog::Object job = catalog::get_object(due.job);
    job::schedule_job(job, now + 1);
    start_run(job, job::begin_run(job, {}));
    return true;
}

} // namespace

bool Dispatcher::is_due(TimestampTz now) const {
    return now >= next_turn_ || next_turn_ > now + between_turns;
}

bool Dispatcher::has_jobs() {
    return !job::scheduled_runs().empty() || !job::open_runs().empty();
}

void Dispatcher::take_turn() {
    const TimestampTz now = GetCurrentTimestamp();
    next_turn_ = now + between_turns;
    next_start_ = DT_NOEND;
    for (const job::Run& run : job::open_runs()) {
        if (start_or_close(run)) {
            next_turn_ = now + between_turns_when_late;
        }
    }
    for (const job::ScheduledRun& scheduled : job::scheduled_runs()) {
        bool is_late = false;
        if (scheduled.is_paused) {
            continue;
        }
        if (scheduled.at > now) {
            next_turn_ = std::min(next_turn_, scheduled.at);
            next_start_ = std::min(next_start_, scheduled.at);
        } else if (const ErrorData* error = pg::attempt([&] { is_late = !start_scheduled(scheduled, now); })) {
            pg::report(WARNING, error->sqlerrcode, text("could not start a scheduled job: {}", error->message));
        } else {
            next_turn_ = std::min(next_turn_, is_late ? now + between_turns_when_late : now);
        }
    }
    if (cleans_logs_ && std::abs(now - last_cleanup_) >= between_log_cleanups) {
        last_cleanup_ = now;
        job::clean_up_logs();
        store::clean_up_catalog();
    }
}

} // namespace cdc::worker
