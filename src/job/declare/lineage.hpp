// What reads, writes and runs what.
#pragma once

#include "control/status/status.hpp"
#include "core/diagram.hpp"

namespace cdc::job {

// The objects that have one of these rows of cdc.status, the current user's other objects, and their sources and
// targets.
Diagram lineage(const Vector<control::Status>& statuses);

} // namespace cdc::job
