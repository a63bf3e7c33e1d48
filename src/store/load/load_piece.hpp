// A first load in pieces, each of which reads the source by a snapshot of its own.
//
// The load is the source as it was at start_lsn. A key that no change has touched since still has that row, so a piece
// takes it from the source. Any other key had the row that its first change replaced, or none if that was an insert.
// So before a piece reads its keys, it notes the changes that the last piece didn't see. For each of their keys that is
// still ahead and not yet in the current table, it stores the replaced row there, or a deleted version as a stand-in
// for no row. It then passes over the source's rows whose keys are in the current table, and removes the stand-ins that
// it has passed. So each row and each change is read about once, however many pieces there are.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Returns the number of rows of the whole load if this was the last piece. The caller holds the instance's lock.
std::optional<int64> load_piece(const catalog::Instance& instance);

} // namespace cdc::store
