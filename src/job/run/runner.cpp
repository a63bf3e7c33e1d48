#include "job/run/runner.hpp"

#include "job/run/step_runner.hpp"
#include "pg/error.hpp"
#include "store/write/cleanup.hpp"

namespace cdc::job {
namespace {

// Logs an error that its step could not log, so that no failed run lacks its error.
void log_unlogged_error(const Run& run, const Outcome& outcome) {
    if (outcome.error != nullptr && !outcome.is_error_logged) {
        log_error(run, outcome.failed_step, {outcome.error->sqlerrcode, message_of(*outcome.error)});
    }
}

Variables with_error(const catalog::Object& job, const Run& run, const Outcome& failed) {
    Values values;
    values["error_message"] = message_of(*failed.error);
    values["error_sqlstate"] = String(unpack_sql_state(failed.error->sqlerrcode));
    values["failed_job"] = job.name;
    values["failed_run"] = text("{}", run.id);
    values["failed_step"] = failed.failed_step;
    Variables variables = failed.variables;
    variables.enter(values);
    return variables;
}

// The run stays open meanwhile, so the on_failure step cannot start its own job again.
void handle_failure(const pg::Transactions& transactions, const catalog::Object& job, const Run& run, Outcome& failed) {
    const ErrorData* error = transactions.commit([&] {
        log_unlogged_error(run, failed);
        mark_failed(run);
    });
    if (error == nullptr) {
        failed.is_error_logged = true;
        const Outcome handled = run_failure_step(transactions, job, run, with_error(job, run, failed));
        const ErrorData* unrecorded = transactions.commit(
            [&] { handled.error == nullptr ? mark_handled(run) : log_unlogged_error(run, handled); });
        error = handled.error != nullptr ? handled.error : unrecorded;
    }
    if (error != nullptr) {
        pg::report(WARNING, error->sqlerrcode,
                   text("the on_failure step of {} failed too: {}", job.display(), error->message));
    }
}

void finish(const catalog::Object& job, const Run& run, const Outcome& outcome) {
    log_unlogged_error(run, outcome);
    const char* status = outcome.error != nullptr    ? run_status::failed
                         : outcome.has_rejected_rows ? run_status::succeeded_with_errors
                                                     : run_status::succeeded;
    log_note(run, job.name, status);
    end_run(run, status);
    clean_up_logs();
    store::clean_up_catalog();
}

} // namespace

ErrorData* run_to_end(RunId id, const pg::Transactions& transactions) {
    Run run;
    catalog::Object job;
    LOCKTAG lock{};
    ErrorData* error = transactions.commit([&] {
        run = find_run(id).value_or(Run{});
        job = catalog::get_object(run.job);
        lock = run_lock(id);
    });
    if (error != nullptr) {
        return error;
    }
    Outcome outcome = run_job_steps(transactions, job, run);
    if (outcome.error != nullptr && job.options.has("on_failure")) {
        handle_failure(transactions, job, run, outcome);
    }
    error = transactions.commit([&] { finish(job, run, outcome); });
    release_run(lock);
    return outcome.error != nullptr ? outcome.error : error;
}

} // namespace cdc::job
