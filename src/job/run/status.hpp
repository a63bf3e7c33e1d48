// The rows of cdc.status for jobs.
#pragma once

#include "control/status/status.hpp"

namespace cdc::job {

// A row for each job of the current user; for a monitor, all. If the database has no worker, `no_worker` says why.
Vector<control::Status> statuses(const String& no_worker);

} // namespace cdc::job
