// Running a job's steps, each in a transaction of its own.
#pragma once

#include "job/context/runs.hpp"
#include "pg/transactions.hpp"

namespace cdc::job {

// Carries out a run whose lock this process holds, as the job's owner, and releases the lock. Returns the error that
// ended the run, which is logged by then.
ErrorData* run_to_end(RunId id, const pg::Transactions& transactions);

} // namespace cdc::job
