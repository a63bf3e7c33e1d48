// The rows of cdc.status for jobs.
#pragma once

#include "control/status/status.hpp"

namespace cdc::job {

// For each job of the current user. `no_worker` says why there is none, if so.
Vector<control::Status> statuses(const String& no_worker);

} // namespace cdc::job
