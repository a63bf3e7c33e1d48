// A flow into a file. Its rows are laid out by the file's format and written by COPY.
#pragma once

#include "job/flow/flow.hpp"
#include "pg/function.hpp"

namespace cdc::job {

void check_file_target(const Flow& flow, const pg::Select& query);

// Sets `path` once the target file is claimed. publish_file() or discard_file() must follow, also after an error.
void stage_file(const Flow& flow, const pg::Select& query, StepLog& log, const String& today, String& path);

// The body of cdc.staged_rows(), which hands a flow's rows to COPY.
Datum give_staged_rows(const pg::Call& call);

} // namespace cdc::job
