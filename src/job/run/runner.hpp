// Running a job's steps, each in a transaction of its own.
#pragma once

#include "job/context/runs.hpp"
#include "pg/transactions.hpp"

namespace cdc::job {

// Runs to its end a run that this process holds, as the job's owner, and lets go of it. Returns the error that ended
// it, which is logged by then.
ErrorData* run_to_end(RunId id, const pg::Transactions& transactions);

} // namespace cdc::job
