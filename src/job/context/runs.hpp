// The record of a job's runs.
//
// The process of a run holds a lock on that run. A run that is stored as running and has no holder was cut off.
#pragma once

#include "catalog/object.hpp"

namespace cdc::job {

using RunId = int64;

// As in cdc.job_runs, which shows a run that is waiting for a process as running.
namespace run_status {
inline constexpr const char* waiting = "waiting";
inline constexpr const char* running = "running";
inline constexpr const char* succeeded = "succeeded";
inline constexpr const char* succeeded_with_errors = "succeeded_with_errors";
inline constexpr const char* failed = "failed";
} // namespace run_status

struct Run {
    RunId id = 0;
    ObjectId job = 0;
    String status;
    String configuration;
    String variables; // JSON: the variables that the run was given or has set
    bool trace = false;
    TimestampTz started_at = 0;
    String step;
    double progress = 0;
    int32 pid = 0;
    TimestampTz finished_at = 0;
    bool has_only_failure_step_left = false;

    bool is_open() const { return status == run_status::running || status == run_status::waiting; }
    bool has_succeeded() const {
        return status == run_status::succeeded || status == run_status::succeeded_with_errors;
    }
};

// How a caller wants a job run. An absent setting is taken from the job.
struct Request {
    std::optional<String> variables;
    std::optional<String> configuration;
    std::optional<bool> trace;
    bool resume = false;
};

// Records a new run, which some process must hold before this transaction commits. An error if the job has a run under
// way.
Run begin_run(const catalog::Object& job, const Request& request);
void set_status(RunId run, const char* status);
void end_run(const Run& run, const char* status);

// The run has failed and its on_failure step begins. No error that is logged later counts as the run's failure.
void mark_failed(const Run& run);

// The run's on_failure step has succeeded.
void mark_handled(const Run& run);

std::optional<Run> find_run(RunId id);
std::optional<Run> last_run(ObjectId job);
Vector<Run> open_runs();

LOCKTAG run_lock(RunId run);
void hold_run(const LOCKTAG& lock);
void release_run(const LOCKTAG& lock);
bool is_held(RunId run);

// Whether the run is running or waiting, and was not cut off.
bool is_under_way(const Run& run);

// Whether a run that a snapshot shows as open will never end.
bool is_cut_off(RunId run);

// Records a run that was cut off as failed. The caller holds the job's lock.
void close_if_cut_off(const Run& run);

// As close_if_cut_off, except that a run whose on_failure step has yet to begin stays open, and waits for a new process
// to run that step. Returns whether the run waits.
bool take_up_if_cut_off(const Run& run);

// What `resume` skips. A step's key is its place in the job, with the rows of the loops around it.
bool is_finished(const Run& run, const String& key);
void mark_finished(const Run& run, const String& key);

struct LoggedError {
    int sqlstate;
    String message;
    std::optional<int64> line = {};
    String row = {};
    TimestampTz at = GetCurrentTimestamp();
};

String message_of(const ErrorData& error); // with its detail
void log_error(const Run& run, const String& step, const LoggedError& error);
void log_note(const Run& run, const String& step, const String& message, TimestampTz at = GetCurrentTimestamp());

// The error that made a run fail.
LoggedError failure_of(const Run& run);

// Removes the runs that ended more than 30 days ago.
void clean_up_logs();

} // namespace cdc::job
