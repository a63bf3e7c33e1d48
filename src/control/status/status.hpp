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
};

// For each captured table and model that the current user may read. `no_worker` says why there is none, if so.
Vector<Status> statuses(const String& no_worker);

} // namespace cdc::control
