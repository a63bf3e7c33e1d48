// A flow into a table. The table's constraints, triggers and policies apply as they do to any statement.
#pragma once

#include "job/flow/flow.hpp"

namespace cdc::job {

void check_table_target(const Flow& flow, const pg::Select& query);
void load_table(const Flow& flow, const pg::Select& query, StepLog& log);

} // namespace cdc::job
