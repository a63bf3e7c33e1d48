// Planning reads of a prior table by what the planner can't know: a key's periods don't overlap, and the table is
// roughly in the order of their ends, whatever its statistics say.
#pragma once

namespace cdc::store {

void offer_history_scans();

} // namespace cdc::store
