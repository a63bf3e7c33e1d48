// Refusing an undo or a restore whose writing has done anything other than its plans say.
#pragma once

#include "store/undo/revert_plan.hpp"

namespace cdc::store::revert {

// Each planned row must be as planned, no other row of any table changed or deleted, and none added to a captured
// table. `written` is the number of rows that the writing reached.
void require_as_planned(const Plans& plans, const pg::Footprint& footprint, int64 written);

// The same for what the deferred triggers will do at the commit; they stay pending. A real call leaves the deferred
// keys to the commit, since its caller may go on to put the other side of one back.
void require_same_at_commit(const Plans& plans, const pg::Footprint& footprint, bool checks_keys);

} // namespace cdc::store::revert
