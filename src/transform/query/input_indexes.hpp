// The indexes that a transform adds to its inputs' tables. Nobody asked for them, so no value may be too long for them.
#pragma once

#include "pg/relation.hpp"

namespace cdc::transform {

// What is left of a B-tree's entry, which keeps room for one more short column.
class EntryRoom {
public:
    // False if a value of the type might not fit.
    bool take(const pg::ColumnType& type);

private:
    int32 bytes_ = 0;
    int columns_ = 0;
};

// Indexes a table for lookups by some columns, of which only the last may be compared by a range. `then` is one more
// column for a B-tree, if it isn't empty. It does nothing unless the current user has the rights of the table's owner.
void index_table(Oid table, const Strings& names, const String& then = {});

// That leaves out the columns whose values may be long. This gives each of them an index of another kind, which a
// store drops when the column is retyped.
void index_long_values(Oid table, const Strings& names);

// Whether an index of a table begins with one of some columns.
bool has_index_for(Oid table, const Strings& names);

} // namespace cdc::transform
