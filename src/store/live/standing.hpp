// What a snapshot sees of an instance in the catalog. Each read of a live view asks, sometimes repeatedly, so the
// answers are kept until a snapshot that sees other transactions comes.
#pragma once

#include "catalog/cursor.hpp"

namespace cdc::store {

std::optional<catalog::Cursor> seen_cursor(ObjectId instance, Snapshot snapshot);

// Whether there are commits beyond the cursor. False before the first load.
bool sees_unapplied_commits(ObjectId instance, Snapshot snapshot);

bool sees_stale_marks(ObjectId instance, Snapshot snapshot);

} // namespace cdc::store
