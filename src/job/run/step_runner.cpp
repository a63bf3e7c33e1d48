#include "job/run/step_runner.hpp"

#include "job/context/identity.hpp"
#include "job/context/options.hpp"
#include "job/file/staged_file.hpp"
#include "job/run/actions.hpp"
#include "job/run/plan.hpp"
#include "job/run/schedule.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "pgstat.h"
}

namespace cdc::job {
namespace {

// Seconds before a retry: the pause doubles from 1 up to this limit.
constexpr double longest_retry_pause = 60;

// Runs one list of steps. The member functions return false once a step has failed for good.
class StepRunner {
public:
    StepRunner(const pg::Transactions& transactions, const catalog::Object& job, const Run& run)
        : transactions_(transactions), job_(job), run_(run) {}

    Outcome run_job_steps() { return prepare_and_run(job_.name, {}); }

    Outcome run_failure_step(const Variables& variables) {
        handles_failure_ = true;
        outcome_.variables = variables;
        return prepare_and_run("on_failure", {.start = 1, .size = 0});
    }

private:
    using Work = FunctionRef<void(StepLog&)>;

    // An error that belongs to no step is logged under `label`.
    Outcome prepare_and_run(const String& label, Share share) {
        String checked_step = label;
        if (commit(job_.name, [&] { prepare(checked_step); })) {
            run_steps(steps_, "", share);
        } else {
            outcome_.failed_step = checked_step;
        }
        return outcome_;
    }

    void prepare(String& checked_step) {
        if (GetUserId() != job_.declared_owner) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, text("{} can only run as its owner", job_.display()));
        }
        if (const std::optional<Interval> timeout = job_.options.interval("timeout")) {
            deadline_ = GetCurrentTimestamp() + pg::microseconds_of(*timeout);
        }
        retries_ = integer_option(job_, "retries").value_or(0);
        const catalog::Object configuration = configuration_for(job_, run_.configuration);
        if (!handles_failure_) {
            Values defaults = values_from_json(configuration.options.text("variables"));
            defaults.merge(values_from_json(job_.options.text("variables")));
            outcome_.variables = Variables(defaults, values_from_json(run_.variables));
            fail_again_if_cut_off(checked_step);
            publish_files();
        }
        require_in_time([&] {
            const std::optional<String> search_path = text_option(configuration, "search_path");
            steps_ = handles_failure_ ? plan_failure_step(job_, search_path) : plan_steps(job_, search_path);
            check_steps(steps_, [&](const Step& step, const String& key) {
                checked_step = step.label;
                return was_finished(key);
            });
        });
    }

    // A run that was cut off gets a second process only for its on_failure step.
    void fail_again_if_cut_off(String& failed_step) {
        if (run_.has_only_failure_step_left) {
            const LoggedError failure = failure_of(run_);
            failed_step = run_.step.empty() ? job_.name : run_.step;
            outcome_.is_error_logged = true;
            pg::fail(failure.sqlstate, failure.message);
        }
    }

    bool run_steps(const Vector<Step>& steps, const String& parent, Share share) {
        for (std::size_t i = 0; i < steps.size(); ++i) {
            const pg::Scratch memory;
            const pg::InContext scope(memory);
            if (!run_step(steps[i], parent + steps[i].key, share.part(i, steps.size()))) {
                return false;
            }
        }
        return true;
    }

    bool run_step(const Step& step, const String& key, Share share) {
        bool is_done = false;
        if (!commit(step.label, [&] { is_done = announce(step, key, share); }) || is_done) {
            return outcome_.error == nullptr;
        }
        switch (step.kind) {
        case Step::Kind::workflow:
            return run_steps(step.steps, key, share);
        case Step::Kind::loop:
            return run_loop(step, key, share);
        case Step::Kind::script:
            return perform(step, key, share, [&](StepLog& log) { run_script(step.sql, log); });
        case Step::Kind::apply:
            return apply_in_parts(step, key, share);
        default:
            return perform(step, key, share,
                           [&](StepLog& log) { run_flow(Flow(step.object), log, today_for(job_), staged_file_); });
        }
    }

    // An apply may need several transactions. The last transaction finishes the step, and a retry begins anew.
    bool apply_in_parts(const Step& step, const String& key, Share share) {
        MemoryContext outer = CurrentMemoryContext;
        Set<ObjectId> done;
        for (std::optional<String> finished; !finished;) {
            bool is_retry = false;
            const auto apply = [&](StepLog& log) {
                if (std::exchange(is_retry, true)) {
                    done.clear();
                }
                const bool is_whole = run_apply(step.object, log, done);
                const pg::InContext lasting(outer);
                finished = is_whole ? std::optional(key) : std::nullopt;
            };
            if (!perform(step, finished, share, apply)) {
                return false;
            }
        }
        return true;
    }

    // The on_failure step runs in full after every failure, so `resume` neither skips it nor remembers it.
    bool was_finished(const String& key) const { return !handles_failure_ && is_finished(run_, key); }

    void remember_finished(const String& key) const {
        if (!handles_failure_) {
            mark_finished(run_, key);
        }
    }

    // Logs and shows that the step begins. Returns whether an earlier run finished the step.
    bool announce(const Step& step, const String& key, Share share) const {
        const bool is_done = was_finished(key);
        log_note(run_, step.label, is_done ? "skipped: an earlier run finished it" : "started");
        catalog::execute("UPDATE cdc.runs SET step = $2, progress = $3, pid = $4 WHERE run_id = $1",
                         {run_.id, step.label, share.start, MyProcPid});
        if (MyBackendType == B_BG_WORKER) {
            pgstat_report_activity(STATE_RUNNING, text("{}, step \"{}\"", job_.display(), step.label).c_str());
        }
        return is_done;
    }

    // A round is known by its row's values, since a query may return its rows in another order next time.
    bool run_loop(const Step& loop, const String& key, Share share) {
        Vector<Values> rows;
        if (!perform(loop, std::nullopt, share, [&](StepLog& log) { read_loop_rows(loop.sql, log, rows); })) {
            return false;
        }
        Map<std::size_t, int> seen;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const pg::Scratch memory;
            const pg::InContext scope(memory);
            const String row = json_of(rows[i]);
            const int repetition = seen[std::hash<StringView>()(row)]++;
            outcome_.variables.enter(rows[i]);
            if (!commit(loop.label, [&] { log_note(run_, loop.label, text("with {}", row)); }) ||
                !run_steps(loop.steps, text("{}/{}:{}", key, repetition, row), share.part(i, rows.size()))) {
                return false;
            }
            outcome_.variables.leave();
        }
        return commit(loop.label, [&] { remember_finished(key); });
    }

    // Does a step's work, and tries again while the work fails and retries are left. With a key, success marks the step
    // as finished.
    bool perform(const Step& step, const std::optional<String>& key, Share share, Work work) {
        double pause = 1;
        for (int64 left = retries_;; --left, pause = std::min(2 * pause, longest_retry_pause)) {
            const pg::Scratch memory;
            const pg::InContext scope(memory);
            ErrorData* error = nullptr;
            staged_file_.clear();
            const bool committed = commit(step.label, [&] { error = try_step(step, key, share, work, left > 0); });
            if (!staged_file_.empty() && (!committed || error != nullptr)) {
                discard_file(job_.id, staged_file_);
            }
            if (!committed) {
                return false;
            }
            if (error == nullptr) {
                return staged_file_.empty() || commit(step.label, [&] { publish_files(); });
            }
            if (left == 0 || !is_worth_retrying(*error)) {
                outcome_.is_error_logged = true;
                return fail_with(error, step.label);
            }
            if (!commit(step.label, [&] { sleep(pause); })) {
                return false;
            }
        }
    }

    static bool is_worth_retrying(const ErrorData& error) { return error.sqlerrcode != ERRCODE_QUERY_CANCELED; }

    // The step's work, its place in the run and its variables commit together.
    ErrorData* try_step(const Step& step, const std::optional<String>& key, Share share, Work work, bool has_retries) {
        if (handles_failure_ && step.object.options.has("target_file")) {
            publish_files(); // a run records one staged file, and the failed step may have left its own
        }
        StepLog log(run_, step.label, share);
        Variables variables = outcome_.variables;
        ErrorData* error = in_time([&] {
            const Acting acting(step.actor);
            if (InSecurityRestrictedOperation()) {
                pg::execute("SET CONSTRAINTS ALL IMMEDIATE");
            }
            with_variables(variables, [&] {
                work(log);
                pg::execute("SET CONSTRAINTS ALL IMMEDIATE");
            });
        });
        const bool tries_again = error != nullptr && has_retries && is_worth_retrying(*error);
        log.note(error == nullptr ? "finished" : tries_again ? "failed, and will be tried again" : "failed");
        log.save_notes();
        if (!tries_again) {
            log.save_rejects();
        }
        if (error != nullptr) {
            log.save_failure(*error);
            return error;
        }
        log.save_counts();
        outcome_.has_rejected_rows = outcome_.has_rejected_rows || log.counts.rejected > 0;
        outcome_.variables = variables;
        catalog::execute(
            R"(
            UPDATE cdc.runs
            SET variables = coalesce($2::jsonb, variables), staged_file = coalesce(nullif($3, ''), staged_file)
            WHERE run_id = $1)",
            {run_.id, handles_failure_ ? std::nullopt : std::optional(json_of(variables.own())), staged_file_});
        if (key) {
            remember_finished(*key);
        }
        return nullptr;
    }

    // Also publishes the file of a run that was cut off between its step's commit and this call.
    void publish_files() const {
        for (const pg::Row& row :
             catalog::query("SELECT run_id, staged_file FROM cdc.runs WHERE object_id = $1 AND staged_file IS NOT NULL",
                            {job_.id})) {
            publish_file(job_.id, row.get<String>(1));
            catalog::execute("UPDATE cdc.runs SET staged_file = NULL WHERE run_id = $1", {row.get<int64>(0)});
            ForceSyncCommit();
        }
    }

    void sleep(double seconds) const {
        require_in_time([&] { DirectFunctionCall1(pg_sleep, Float8GetDatum(seconds)); });
    }

    void require_in_time(FunctionRef<void()> body) const {
        if (ErrorData* error = in_time(body)) {
            ReThrowError(error);
        }
    }

    ErrorData* in_time(FunctionRef<void()> body) const {
        return pg::attempt_until(
            deadline_, text("{} ran into its timeout of {}", job_.display(), job_.options.text("timeout")), body);
    }

    bool commit(const String& step, FunctionRef<void()> body) {
        ErrorData* error = transactions_.commit(body);
        return error == nullptr || fail_with(error, step);
    }

    // Keeps a copy of the error that outlasts the step's memory.
    bool fail_with(ErrorData* error, const String& step) {
        const pg::InContext lasting(home_);
        const String place = step == job_.name ? job_.display() : text("{}, step \"{}\"", job_.display(), step);
        error->context = pstrdup((error->context == nullptr ? place : text("{}\n{}", error->context, place)).c_str());
        outcome_.error = pg::catch_error([&] { ReThrowError(error); });
        outcome_.failed_step = step;
        return false;
    }

    const pg::Transactions& transactions_;
    const catalog::Object& job_;
    const Run& run_;
    MemoryContext home_ = CurrentMemoryContext;
    bool handles_failure_ = false;
    Vector<Step> steps_;
    std::optional<TimestampTz> deadline_;
    int64 retries_ = 0;
    String staged_file_;
    Outcome outcome_;
};

} // namespace

Outcome run_job_steps(const pg::Transactions& transactions, const catalog::Object& job, const Run& run) {
    return StepRunner(transactions, job, run).run_job_steps();
}

Outcome run_failure_step(const pg::Transactions& transactions, const catalog::Object& job, const Run& run,
                         const Variables& variables) {
    return StepRunner(transactions, job, run).run_failure_step(variables);
}

} // namespace cdc::job
