// The rows of a file, for any query.
#pragma once

#include "job/context/step_log.hpp"
#include "pg/function.hpp"

namespace cdc::job {

// What the files that a flow's query reads tell that flow.
struct FileWatch {
    StepLog& log; // takes the rows that can't be read
    bool saw_file = false;
    int open_files = 0;
    Origin latest = {}; // of the row that a file last gave
};

void watch_files(FileWatch& watch, FunctionRef<void()> body);

// The body of cdc.file_rows(sample, path): one call, one row.
Datum next_file_row(const pg::Call& call);

} // namespace cdc::job
