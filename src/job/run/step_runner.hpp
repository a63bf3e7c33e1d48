// Running a job's steps or its on_failure step, each in a transaction of its own.
#pragma once

#include "job/context/runs.hpp"
#include "job/context/variables.hpp"
#include "pg/transactions.hpp"

namespace cdc::job {

// How a list of steps ended.
struct Outcome {
    ErrorData* error = nullptr;
    String failed_step;
    bool is_error_logged = false;
    bool has_rejected_rows = false;
    Variables variables; // after an error within a loop, these include the row of the round that failed
};

// Checks and runs the job's steps up to the first that fails for good.
Outcome run_job_steps(const pg::Transactions& transactions, const catalog::Object& job, const Run& run);

// Checks and runs the on_failure step, which has the job's timeout anew and leaves nothing for `resume` to take over.
Outcome run_failure_step(const pg::Transactions& transactions, const catalog::Object& job, const Run& run,
                         const Variables& variables);

} // namespace cdc::job
