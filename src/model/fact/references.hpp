// Keeping a fact's keys and its dimensions' members in step where no apply does. The caller holds the locks of both.
#pragma once

#include "catalog/object.hpp"

namespace cdc::model {

// Whether some of a fact's rows point at a version that its dimension no longer has. Runs as the fact's owner.
bool has_orphans(const catalog::Object& fact);

// Points those rows at the unknown member, for a fact that can't be recomputed. Runs as the fact's owner.
void point_orphans_at_unknown(const catalog::Object& fact);

// Whether a fact may have rows of partitions that its source has forgotten, or old snapshots, which no recomputation
// reaches.
bool has_forgotten_rows(const catalog::Object& fact);

// Points rows whose version has gone at the version that its member now has for their time, as far as the dimension's
// journal names the member. Returns whether any moved; the fact must then be recomputed. Runs as the fact's owner.
bool move_orphans_within_members(const catalog::Object& fact);

// Removes the inferred members of a dimension that no fact refers to, and returns their number.
int64 remove_unused_members(const catalog::Object& dimension);

} // namespace cdc::model
