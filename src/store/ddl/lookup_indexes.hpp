// The B-trees that transforms add to their inputs' tables. They are known by their names, which a dump keeps.
#pragma once

#include "pg/relation.hpp"

namespace cdc::store {

// A name that is free.
String lookup_index_name(Oid table);

// Drops those on a column that is about to get a type whose values may be too long for them. The transforms that read
// the column index it again.
void drop_lookup_indexes(Oid table, const String& column, Oid type);

} // namespace cdc::store
