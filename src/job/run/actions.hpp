// What the steps that aren't flows do, within their transaction.
#pragma once

#include "job/context/step_log.hpp"
#include "job/context/variables.hpp"

namespace cdc::job {

void run_script(const String& script, StepLog& log);

// As cdc_apply, but the step fails if the apply leaves any of the tables or models in error. False if more is
// left for another transaction, which takes `done` on from this one.
bool run_apply(const catalog::Object& target, StepLog& log, Set<ObjectId>& done);

// Adds the rows of a loop's query to `rows`, in that vector's memory.
void read_loop_rows(const String& query, StepLog& log, Vector<Values>& rows);

} // namespace cdc::job
