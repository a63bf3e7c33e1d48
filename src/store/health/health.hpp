// Checking what exactness rests on, where no event trigger would have told of a change.
#pragma once

#include "catalog/instance.hpp"
#include "store/schema/method.hpp"
#include "pg/storage.hpp"

namespace cdc::store {

// What the system catalogs show to be wrong with a captured table's source, triggers or store, or with a model's
// tables. It locks none of them. `snapshot` is for reading the triggers.
std::optional<Defect> find_defect(ObjectId object, Snapshot snapshot);

// The defect of a table that keeps its rows out of reach.
Defect describe_defect(Oid table, const pg::Defect& defect);

// Raises a defect that needs the user.
void require_mendable(ObjectId object);

// Makes an instance stale if it has a defect, if its source's columns or key are not the ones that it knows, or if a
// sample of its change rows has one without a commit row. It waits for no lock.
void check_health(ObjectId id);

// Follows what has changed unseen, so that a comparison can mend the rest. An error if a defect needs the user. The
// caller holds the instance's lock.
void prepare_comparison(ObjectId id);

// Prepares and makes the comparison, unless something is in its way. While a trigger is off the table would go stale
// again at once, so that counts as being in the way, unless the caller insists.
void repair(const catalog::Instance& instance, double max_deleted, bool insist);

// Makes each table stale that a statement which deletes from cdc.commits may rob of changes.
void suspect_lost_commits();

} // namespace cdc::store
