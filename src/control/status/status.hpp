// The rows of cdc.status.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

struct Status {
    String name;
    String kind;
    std::optional<String> source;
    String state;
    int64 pending_changes = 0;
    int64 lag_microseconds = 0;
    std::optional<Lsn> applied_lsn;
    std::optional<TimestampTz> last_execution;
    std::optional<double> progress;
    std::optional<String> last_error;
    std::optional<String> detail;
    bool is_only_monitored = false; // the current user sees it as a monitor, and may not read it
};

// For each captured table, model and sink that the current user may read; for a monitor, all. If the database has no
// worker, `no_worker` says why.
Vector<Status> statuses(const String& no_worker);

} // namespace cdc::control
