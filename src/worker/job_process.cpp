#include "worker/job_process.hpp"

#include "catalog/settings.hpp"
#include "core/ascii.hpp"
#include "job/context/identity.hpp"
#include "job/run/runner.hpp"
#include "pg/compat.hpp"
#include "worker/process.hpp"
#include "worker/session.hpp"
#include "worker/locks.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/procarray.h"
}

namespace cdc::worker {
namespace {

constexpr int64 start_poll_interval = 2 * milliseconds;
constexpr int64 run_poll_interval = 1 * seconds;

// What a job's process is told.
struct JobArguments {
    job::RunId run;
    LOCKTAG lock;
    Oid database;
    Oid owner;
    bool owner_can_log_in;
    TransactionId starter;
};

bool can_log_in(Oid role) {
    HeapTuple row = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
    const bool can = reinterpret_cast<Form_pg_authid>(GETSTRUCT(row))->rolcanlogin;
    ReleaseSysCache(row);
    return can;
}

bool has_ended(BackgroundWorkerHandle* process) {
    pid_t pid = 0;
    return GetBackgroundWorkerPid(process, &pid) == BGWH_STOPPED;
}

// A prepared transaction has the process id 0.
bool is_job_process(pid_t pid) {
    const char* type = pid > 0 ? GetBackgroundWorkerTypeByPid(pid) : nullptr;
    return type != nullptr && StringView(type) == job_process.type;
}

// Null if the server has no free slot.
BackgroundWorkerHandle* launch_job(const catalog::Object& job, job::RunId run) {
    const Oid owner = job::actor_of(job).role;
    if (!pg::compat::may_connect(owner)) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 text("the owner of {} may not connect to this database", job.display()));
    }
    const JobArguments arguments{run,   job::run_lock(run), MyDatabaseId,
                                 owner, can_log_in(owner),  GetTopTransactionId()};
    BackgroundWorkerHandle* process = start_watched_process(job_process, std::as_bytes(std::span(&arguments, 1)));
    while (process != nullptr && !job::is_held(run)) {
        if (has_ended(process)) {
            pg::fail(ERRCODE_CONNECTION_FAILURE, text("the process for {} could not connect", job.display()),
                     {.hint = "The server's log says why."});
        }
        wait_on_latch(start_poll_interval);
    }
    return process;
}

[[noreturn]] void fail_for_want_of_slot(const catalog::Object& job) {
    pg::fail(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, text("there is no free worker slot for {}", job.display()),
             {.hint = "Try again later, or raise max_worker_processes and restart the server."});
}

// A job could leave settings, temporary objects or prepared statements in a session, so only a session that was never
// anyone else's will do.
bool is_own_session(Oid owner) {
    return GetUserId() == owner && GetSessionUserId() == owner && GetAuthenticatedUserId() == owner;
}

// Waits for a job's process to end. A cancel of the wait is passed on to that process.
void await(BackgroundWorkerHandle* process) {
    ErrorData* cancel = pg::catch_error([&] {
        while (!has_ended(process)) {
            wait_on_latch(run_poll_interval);
        }
    });
    if (pid_t pid = 0; cancel != nullptr && GetBackgroundWorkerPid(process, &pid) == BGWH_STARTED) {
        kill(pid, SIGINT);
    }
    if (cancel != nullptr) {
        ReThrowError(cancel);
    }
}

ErrorData* run_elsewhere(job::RunId id, BackgroundWorkerHandle* process, const pg::Transactions& transactions) {
    await(process);
    return transactions.commit([&] {
        if (const std::optional<job::Run> run = job::find_run(id); run && !run->has_succeeded()) {
            const job::LoggedError failure = job::failure_of(*run);
            const StringView message = failure.message;
            const std::size_t end = std::min(message.find('\n'), message.size());
            pg::fail(failure.sqlstate, message.substr(0, end), {.detail = trimmed(message.substr(end))});
        }
    });
}

// The server expects no session lock but advisory ones at a process's exit. The locks on a run and on a file may be
// left.
void release_session_locks(int /*code*/, Datum /*argument*/) {
    LockReleaseSession(DEFAULT_LOCKMETHOD);
}

void run_in_this_process(const JobArguments& arguments) {
    before_shmem_exit(release_session_locks, 0); // runs after the abort that connecting registers
    connect_as(arguments.database, arguments.owner, arguments.owner_can_log_in);
    StartTransactionCommand();
    job::hold_run(arguments.lock);
    {
        const pg::LocalSettings settings;
        settings.set("lock_timeout", "0");
        XactLockTableWait(arguments.starter, nullptr, nullptr, XLTW_None);
    }
    {
        const pg::Transactions transactions;
        bool is_wanted = false;
        transactions.commit(
            [&] { is_wanted = job::find_run(arguments.run).value_or(job::Run{}).status == job::run_status::running; });
        if (ErrorData* error = is_wanted ? job::run_to_end(arguments.run, transactions) : nullptr) {
            error->elevel = WARNING;
            ThrowErrorData(error);
        }
    }
    CommitTransactionCommand();
    pgstat_report_stat(true);
}

} // namespace

bool start_job_process(const catalog::Object& job, job::RunId run) {
    return launch_job(job, run) != nullptr;
}

// The process of a job is known by the lock on its run.
void end_blocking_jobs(Oid database) {
    if (!is_database_lock_wanted(database) || CountDBConnections(database) > 0) {
        return;
    }
    const LockData* table = GetLockStatusData();
    for (const LockInstanceData& lock : std::span(table->locks, table->nelements)) {
        if (lock.locktag.locktag_type == LOCKTAG_OBJECT && lock.locktag.locktag_field1 == database &&
            is_job_process(lock.pid)) {
            kill(lock.pid, SIGTERM);
        }
    }
}

job::RunId start_job(const catalog::Object& job, const job::Request& request) {
    const job::RunId run = job::begin_run(job, request).id;
    if (!start_job_process(job, run)) {
        if (!settings::background) {
            fail_for_want_of_slot(job);
        }
        job::set_status(run, job::run_status::waiting);
    }
    return run;
}

void run_job(const catalog::Object& job, const job::Request& request) {
    const pg::Transactions transactions;
    job::RunId run = 0;
    BackgroundWorkerHandle* process = nullptr;
    const bool runs_here = is_own_session(job.declared_owner);
    ErrorData* error = transactions.commit([&] {
        run = job::begin_run(job, request).id;
        if (runs_here) {
            job::hold_run(job::run_lock(run));
        } else if (process = launch_job(job, run); process == nullptr) {
            fail_for_want_of_slot(job);
        }
    });
    if (error == nullptr) {
        error = runs_here ? job::run_to_end(run, transactions) : run_elsewhere(run, process, transactions);
    }
    if (error != nullptr) {
        ReThrowError(error);
    }
}

} // namespace cdc::worker

extern "C" PGDLLEXPORT void cdc_job_main(Datum /*argument*/) {
    cdc::pg::guard([] {
        cdc::worker::handle_signals();
        cdc::worker::JobArguments arguments{};
        std::memcpy(&arguments, MyBgworkerEntry->bgw_extra, sizeof(arguments));
        cdc::worker::run_in_this_process(arguments);
    });
}
