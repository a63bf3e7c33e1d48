// A run from its first step to its end.
#pragma once

#include "job/context/runs.hpp"
#include "pg/transactions.hpp"

namespace cdc::job {

// Carries out a run whose lock this process holds, as the job's owner, and releases the lock. Returns the error that
// ended the run, which is logged by then. An error of the on_failure step is logged too, but never returned.
ErrorData* run_to_end(RunId id, const pg::Transactions& transactions);

} // namespace cdc::job
