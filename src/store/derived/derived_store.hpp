// The store of a transform: a capture instance whose source is the transform's table, and which the transform writes.
//
// It has no task, no live views and no runs of large values. Its tables are in the default task's internal schema, and
// <name>_history and <name>_as_of stand beside the transform's table. The caller holds the transform's lock.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

struct DerivedShape {
    Vector<pg::Column> columns; // `not_null` counts only in the key

    // Into `columns`. An empty key is stored as one dropped column that is always NULL.
    Vector<int> key;
};

// Creates an empty store that depends on the transform and has its table's owner. It has no cursor yet.
ObjectId create_derived_store(const catalog::Object& transform, Oid table, const DerivedShape& shape);

// Gives a store another shape, matching columns by name. `table` has that shape already. Another key empties the store
// and takes its cursor away; the result says whether that has happened.
bool reshape_derived_store(ObjectId store, Oid table, const DerivedShape& shape);

// Makes the views and functions again that a user has dropped, beside the transform's table as it is named now.
void restore_derived_views(ObjectId store);

// The arguments are those of remove_object().
void drop_derived_store(ObjectId store, bool drop_data, bool cascade);

// Call it after versions have been written without changes, by a first fill or by restating. It says that the store has
// every version from `history_from` on, up to an LSN. After a first fill, the feed begins above that LSN.
// `next_instant` is the first instant that a transform with `every` has yet to evaluate.
void set_derived_history(ObjectId store, TimestampTz history_from, Lsn through,
                         std::optional<TimestampTz> next_instant = {});

} // namespace cdc::store
