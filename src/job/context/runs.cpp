#include "job/context/runs.hpp"

#include "catalog/numbers.hpp"
#include "catalog/restore.hpp"
#include "catalog/settings.hpp"
#include "job/context/options.hpp"
#include "job/context/variables.hpp"
#include "pg/compat.hpp"

namespace cdc::job {
namespace {

// A run's process takes its lock in hold_mode, and other processes test for the lock in probe_mode. Each of the
// two modes conflicts with the other, and not with itself.
constexpr LOCKMODE hold_mode = RowExclusiveLock;
constexpr LOCKMODE probe_mode = ShareLock;

LoggedError cut_off_error() {
    return {ERRCODE_CRASH_SHUTDOWN, "the run was cut off: its process or the server stopped"};
}

// cdc.status reads runs before the extension is updated, when cdc.runs lacks this column.
Sql failed_at_column() {
    return catalog::has_column("runs", "failed_at") ? Sql("failed_at") : Sql("NULL::timestamptz");
}

Vector<Run> runs_where(const Sql& condition, pg::Parameters parameters = {}) {
    Vector<Run> runs;
    const Sql statement = sql(R"(
        SELECT run_id, object_id, status, configuration, variables::text, trace, started_at, step, progress, pid,
               finished_at, {failed_at} IS NOT NULL
        FROM cdc.runs WHERE {condition})",
                              {{"failed_at", failed_at_column()}, {"condition", condition}});
    for (const pg::Row& row : catalog::query(statement, parameters)) {
        runs.push_back({row.get<int64>(0), row.get<int32>(1), row.get<String>(2), row.get<String>(3),
                        row.get<String>(4), row.get<bool>(5), row.get<int64>(6), row.get<String>(7), row.get<double>(8),
                        row.get<int32>(9), row.get<int64>(10), row.get<bool>(11)});
    }
    return runs;
}

std::optional<Run> first_run(Vector<Run> runs) {
    return runs.empty() ? std::nullopt : std::optional(std::move(runs.front()));
}

// The finished steps were done under the failed run's configuration and variables, so the other steps are too.
void inherit_settings(Run& run, const Run& failed, const Request& request) {
    if (request.configuration && *request.configuration != failed.configuration) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("cannot resume run {} under another configuration", failed.id),
                 {.hint = "Leave the configuration out, or run the job from its start."});
    }
    run.configuration = failed.configuration;
    Values variables = values_from_json(run.variables);
    variables.merge(values_from_json(failed.variables));
    run.variables = json_of(variables);
}

void log_cut_off(const Run& run, const catalog::Object& job) {
    log_error(run, run.step.empty() ? job.name : run.step, cut_off_error());
}

void forget_finished_steps(ObjectId job) {
    catalog::execute("DELETE FROM cdc.finished_steps WHERE object_id = $1", {job});
}

} // namespace

Run begin_run(const catalog::Object& job, const Request& request) {
    catalog::put_in_service();
    catalog::lock_object(job.id);
    catalog::reread(job);
    if (const std::optional<Run> last = last_run(job.id)) {
        close_if_cut_off(*last);
    }
    const std::optional<Run> last = last_run(job.id);
    if (last && last->is_open()) {
        pg::fail(ERRCODE_OBJECT_IN_USE, text("{} is already running, as run {}", job.display(), last->id));
    }
    Run run;
    run.job = job.id;
    run.status = run_status::running;
    run.configuration = request.configuration.value_or(job.options.text("configuration"));
    run.variables = json_of(values_from_json(request.variables.value_or("")));
    run.trace = request.trace.value_or(job.options.flag("trace"));
    const bool resumes = request.resume && last && last->status == run_status::failed;
    if (resumes) {
        inherit_settings(run, *last, request);
    } else {
        forget_finished_steps(job.id);
    }
    const auto last_run_id = catalog::query("SELECT max(run_id) FROM cdc.runs").front().get<int64>(0);
    run.id = catalog::query(
                 R"(
        INSERT INTO cdc.runs (run_id, object_id, status, started_at, configuration, variables, trace)
        VALUES ($5, $1, 'running', clock_timestamp(), nullif($2, ''), $3::jsonb, $4)
        RETURNING run_id)",
                 {job.id, run.configuration, run.variables, run.trace, catalog::next_number("run_ids", last_run_id)})
                 .front()
                 .get<int64>(0);
    if (resumes) {
        log_note(run, job.name, text("resumes run {}", last->id));
    }
    return run;
}

void set_status(RunId run, const char* status) {
    catalog::execute("UPDATE cdc.runs SET status = $2 WHERE run_id = $1", {run, status});
}

void end_run(const Run& run, const char* status) {
    catalog::execute("UPDATE cdc.runs SET status = $2, finished_at = clock_timestamp() WHERE run_id = $1",
                     {run.id, status});
    if (StringView(status) != run_status::failed) {
        forget_finished_steps(run.job);
    }
}

void mark_failed(const Run& run) {
    catalog::execute("UPDATE cdc.runs SET failed_at = coalesce(failed_at, clock_timestamp()) WHERE run_id = $1",
                     {run.id});
}

void mark_handled(const Run& run) {
    catalog::execute("UPDATE cdc.runs SET is_handled = true WHERE run_id = $1", {run.id});
}

std::optional<Run> find_run(RunId id) {
    return first_run(runs_where("run_id = $1", {id}));
}

std::optional<Run> last_run(ObjectId job) {
    return first_run(runs_where("object_id = $1 ORDER BY run_id DESC LIMIT 1", {job}));
}

Vector<Run> open_runs() {
    return runs_where("finished_at IS NULL ORDER BY run_id");
}

LOCKTAG run_lock(RunId run) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, catalog::relation("runs"), static_cast<uint32>(run), 0);
    return tag;
}

// The lock outlasts commits. An error that reaches the client releases the lock.
void hold_run(const LOCKTAG& lock) {
    LockAcquire(&lock, hold_mode, true, false);
}

void release_run(const LOCKTAG& lock) {
    if (pg::compat::holds_lock(lock, hold_mode)) {
        LockRelease(&lock, hold_mode, true);
    }
}

bool is_held(RunId run) {
    const LOCKTAG tag = run_lock(run);
    if (pg::compat::holds_lock(tag, hold_mode) || LockAcquire(&tag, probe_mode, false, true) == LOCKACQUIRE_NOT_AVAIL) {
        return true;
    }
    LockRelease(&tag, probe_mode, false);
    return false;
}

bool is_under_way(const Run& run) {
    return run.is_open() && !is_cut_off(run.id);
}

// A run's row changes before its lock is released, and a waiting run's lock is taken before its row changes.
bool is_cut_off(RunId run) {
    if (RecoveryInProgress() || is_held(run)) {
        return false;
    }
    const std::optional<Run> latest = find_run(run);
    if (latest && latest->status == run_status::waiting) {
        return !settings::background;
    }
    return latest && latest->status == run_status::running && !is_held(run) &&
           find_run(run).value_or(Run{}).status == run_status::running;
}

void close_if_cut_off(const Run& run) {
    if (run.is_open() && is_cut_off(run.id)) {
        log_cut_off(run, catalog::get_object(run.job));
        end_run(run, run_status::failed);
    }
}

// The new process is started in a later transaction, so that it never finds the run as it was before the cut.
bool take_up_if_cut_off(const Run& run) {
    const catalog::Object job = catalog::get_object(run.job);
    if (!job.options.has("on_failure") || run.has_only_failure_step_left) {
        close_if_cut_off(run);
        return false;
    }
    if (!run.is_open() || !is_cut_off(run.id)) {
        return false;
    }
    log_cut_off(run, job);
    mark_failed(run);
    set_status(run.id, run_status::waiting);
    return true;
}

bool is_finished(const Run& run, const String& key) {
    return !catalog::query(
                "SELECT FROM cdc.finished_steps WHERE object_id = $1 AND step_key = sha256(convert_to($2, 'UTF8'))",
                {run.job, key})
                .empty();
}

void mark_finished(const Run& run, const String& key) {
    catalog::execute("INSERT INTO cdc.finished_steps VALUES ($1, sha256(convert_to($2, 'UTF8')))", {run.job, key});
}

String message_of(const ErrorData& error) {
    return error.detail == nullptr ? String(error.message) : text("{}\n{}", error.message, error.detail);
}

void log_error(const Run& run, const String& step, const LoggedError& error) {
    catalog::insert("errors", {run.job, run.id, pg::Timestamp{error.at}, step, unpack_sql_state(error.sqlstate),
                               error.message, error.line, error.row.empty() ? std::nullopt : std::optional(error.row)});
}

void log_note(const Run& run, const String& step, const String& message, TimestampTz at) {
    catalog::insert("traces", {run.job, run.id, pg::Timestamp{at}, step, message});
}

LoggedError failure_of(const Run& run) {
    const Sql statement = sql(R"(
        SELECT e.sqlstate, e.message FROM cdc.runs r JOIN cdc.errors e USING (run_id)
        WHERE run_id = $1 AND (r.status = 'failed' OR {failed_at} IS NOT NULL)
          AND e.logged_at BETWEEN r.started_at AND coalesce({failed_at}, r.finished_at)
        ORDER BY e.logged_at DESC LIMIT 1)",
                              {{"failed_at", failed_at_column()}});
    const Vector<pg::Row> rows = catalog::query(statement, {run.id});
    if (rows.empty()) {
        return cut_off_error();
    }
    const auto code = rows.front().get<String>(0);
    return {MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]), rows.front().get<String>(1)};
}

void clean_up_logs() {
    catalog::execute(R"(
        WITH expired AS (
            DELETE FROM cdc.runs WHERE run_id IN (
                SELECT run_id FROM cdc.runs WHERE finished_at < now() - interval '30 days' FOR UPDATE SKIP LOCKED)
            RETURNING run_id),
        traces AS (DELETE FROM cdc.traces WHERE run_id = ANY (ARRAY(TABLE expired)))
        DELETE FROM cdc.step_counts WHERE run_id = ANY (ARRAY(TABLE expired)))");
}

} // namespace cdc::job
