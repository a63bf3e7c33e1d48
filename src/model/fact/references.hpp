// Keeping a fact's keys and its dimensions' members in step where no apply does. The caller holds the locks of both.
#pragma once

#include "catalog/object.hpp"

namespace cdc::model {

// Whether some of a fact's rows point at a version that its dimension no longer has. Runs as the fact's owner.
bool has_orphans(const catalog::Object& fact);

// Points those rows at the unknown member, for a fact that can't be recomputed. Runs as the fact's owner.
void point_orphans_at_unknown(const catalog::Object& fact);

// Removes the inferred members of a dimension that no fact refers to, and returns their number.
int64 remove_unused_members(const catalog::Object& dimension);

} // namespace cdc::model
