// Checking what exactness rests on, where no event trigger would have told of a change.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

struct Defect {
    String reason;
    bool needs_user = false; // no comparison can mend it
    String hint = {};
};

// What the system catalogs show to be wrong with a captured table's source, triggers or store, or with a model's
// tables. It locks none of them. `snapshot` is for reading the triggers.
std::optional<Defect> find_defect(ObjectId object, Snapshot snapshot);

// Raises a defect that needs the user.
void require_mendable(ObjectId object);

// Makes an instance stale if it has a defect, if its source's columns or key are not the ones that it knows, or if a
// sample of its change rows has one without a commit row. It waits for no lock.
void check_health(ObjectId instance);

// Follows what has changed unseen, so that a comparison can mend the rest. An error if a defect needs the user. The
// caller holds the instance's lock.
void prepare_comparison(ObjectId instance);

} // namespace cdc::store
