#include "job/run/runner.hpp"

#include "job/run/actions.hpp"
#include "job/context/identity.hpp"
#include "job/context/options.hpp"
#include "job/run/plan.hpp"
#include "job/run/schedule.hpp"
#include "job/file/staged_file.hpp"
#include "pg/memory.hpp"
#include "store/write/cleanup.hpp"

extern "C" {
#include "pgstat.h"
}

namespace cdc::job {
namespace {

// Seconds before a retry: the pause doubles from 1 up to this limit.
constexpr double longest_retry_pause = 60;

// Carries out one run. The member functions return false once the run has failed.
class Runner {
public:
    explicit Runner(const pg::Transactions& transactions) : transactions_(transactions) {}

    ErrorData* run(RunId id) {
        ErrorData* error = transactions_.commit([&] {
            run_ = find_run(id).value_or(Run{});
            job_ = catalog::get_object(run_.job);
            lock_ = run_lock(id);
        });
        if (error != nullptr) {
            return error;
        }
        String checked_step = job_.name;
        error = transactions_.commit([&] { prepare(checked_step); });
        if (error != nullptr) {
            fail_with(error, job_.name);
            failed_step_ = checked_step;
        } else {
            run_steps(steps_, "", {});
        }
        error = transactions_.commit([&] { finish(); });
        release_run(lock_);
        return failure_ != nullptr ? failure_ : error;
    }

private:
    using Work = FunctionRef<void(StepLog&)>;

    void prepare(String& checked_step) {
        if (GetUserId() != job_.declared_owner) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, text("{} can only run as its owner", job_.display()));
        }
        if (const std::optional<Interval> timeout = job_.options.interval("timeout")) {
            deadline_ = GetCurrentTimestamp() + pg::microseconds_of(*timeout);
        }
        retries_ = integer_option(job_, "retries").value_or(0);
        publish_files();
        const catalog::Object configuration = configuration_for(job_, run_.configuration);
        Values defaults = values_from_json(configuration.options.text("variables"));
        defaults.merge(values_from_json(job_.options.text("variables")));
        variables_ = Variables(defaults, values_from_json(run_.variables));
        ErrorData* error = in_time([&] {
            steps_ = plan_steps(job_, text_option(configuration, "search_path"));
            check_steps(steps_, [&](const Step& step, const String& key) {
                checked_step = step.label;
                return is_finished(run_, key);
            });
        });
        if (error != nullptr) {
            ReThrowError(error);
        }
    }

    // The error is logged here if its step couldn't, so that the run never ends without one.
    void finish() {
        if (failure_ != nullptr && !is_failure_logged_) {
            log_error(run_, failed_step_, {failure_->sqlerrcode, message_of(*failure_)});
        }
        const char* status = failure_ != nullptr ? run_status::failed
                             : has_rejected_     ? run_status::succeeded_with_errors
                                                 : run_status::succeeded;
        log_note(run_, job_.name, status);
        end_run(run_, status);
        clean_up_logs();
        store::clean_up_catalog();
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
            return is_done && failure_ == nullptr;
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

    // An apply may need several transactions. The last one finishes the step, and a retry begins anew.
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

    // Returns whether an earlier run finished the step.
    bool announce(const Step& step, const String& key, Share share) const {
        const bool is_done = is_finished(run_, key);
        log_note(run_, step.label, is_done ? "skipped: an earlier run finished it" : "started");
        catalog::execute("UPDATE cdc.runs SET step = $2, progress = $3, pid = $4 WHERE run_id = $1",
                         {run_.id, step.label, share.start, MyProcPid});
        if (MyBackendType == B_BG_WORKER) {
            pgstat_report_activity(STATE_RUNNING, text("{}, step \"{}\"", job_.display(), step.label).c_str());
        }
        return is_done;
    }

    // A round is known by its row's values, since a query may return them in another order next time.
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
            variables_.enter(rows[i]);
            if (!commit(loop.label, [&] { log_note(run_, loop.label, text("with {}", row)); }) ||
                !run_steps(loop.steps, text("{}/{}:{}", key, repetition, row), share.part(i, rows.size()))) {
                return false;
            }
            variables_.leave();
        }
        return commit(loop.label, [&] { mark_finished(run_, key); });
    }

    // Does a step's work, and again while it fails and has retries left. With a key, success marks the step as
    // finished.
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
            if (left == 0 || !may_pass(*error)) {
                is_failure_logged_ = true;
                return fail_with(error, step.label);
            }
            if (!commit(step.label, [&] { wait(pause); })) {
                return false;
            }
        }
    }

    static bool may_pass(const ErrorData& error) { return error.sqlerrcode != ERRCODE_QUERY_CANCELED; }

    // The step's work, its place in the run and its variables commit together.
    ErrorData* try_step(const Step& step, const std::optional<String>& key, Share share, Work work, bool has_retries) {
        StepLog log(run_, step.label, share);
        Variables variables = variables_;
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
        const bool tries_again = error != nullptr && has_retries && may_pass(*error);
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
        has_rejected_ = has_rejected_ || log.counts.rejected > 0;
        variables_ = variables;
        catalog::execute("UPDATE cdc.runs SET variables = $2::jsonb, staged_file = nullif($3, '') WHERE run_id = $1",
                         {run_.id, json_of(variables.own()), staged_file_});
        if (key) {
            mark_finished(run_, *key);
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

    void wait(double seconds) const {
        if (ErrorData* error = in_time([&] { DirectFunctionCall1(pg_sleep, Float8GetDatum(seconds)); })) {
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
        failure_ = pg::catch_error([&] { ReThrowError(error); });
        failed_step_ = step;
        return false;
    }

    const pg::Transactions& transactions_;
    MemoryContext home_ = CurrentMemoryContext;
    Run run_;
    catalog::Object job_;
    LOCKTAG lock_{};
    Vector<Step> steps_;
    Variables variables_;
    std::optional<TimestampTz> deadline_;
    int64 retries_ = 0;
    String staged_file_;
    bool has_rejected_ = false;
    ErrorData* failure_ = nullptr;
    String failed_step_;
    bool is_failure_logged_ = false;
};

} // namespace

ErrorData* run_to_end(RunId id, const pg::Transactions& transactions) {
    return Runner(transactions).run(id);
}

} // namespace cdc::job
