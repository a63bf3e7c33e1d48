// Where a job runs: in its owner's own session, or in a background process that is connected as that owner.
#pragma once

#include "job/context/runs.hpp"

namespace cdc::worker {

// Starts the process of a run, which holds the run's lock on return and begins once this transaction has committed.
// False if the server has no free slot.
bool start_job_process(const catalog::Object& job, job::RunId run);

// Ends the processes of a database's jobs if someone is dropping, renaming, moving or cloning it, and no session would
// make that fail anyway. Their runs are cut off.
void end_blocking_jobs(Oid database);

// The body of cdc_start_job. Without a free slot, the run waits for the database's worker to find one.
job::RunId start_job(const catalog::Object& job, const job::Request& request);

// The body of cdc_run_job. It commits.
void run_job(const catalog::Object& job, const job::Request& request);

} // namespace cdc::worker
