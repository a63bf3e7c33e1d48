// Finding, by pg_depend, the columns that a command on other objects would reach.
#pragma once

#include "catalog/access.hpp"

extern "C" {
#include "catalog/objectaddress.h"
}

namespace cdc::control {

struct TypeUses {
    Map<ObjectId, Set<int>> stores;          // the indexes of stored columns, by instance
    Map<ObjectId, Map<Oid, Strings>> models; // the columns that pg_cdc keeps, by model and table
    Vector<ObjectAddress> others;            // the columns of all other relations

    // Whether a table that isn't generated has such a column.
    bool reaches_tables() const;
};

// The columns that would go if these objects were dropped with CASCADE, from relations that would stay.
TypeUses columns_dropped_with(const Vector<ObjectAddress>& objects);

// The columns that hold values of a type, also within arrays, domains, ranges and composite types.
TypeUses columns_holding(Oid type);

// The tables that were created OF a composite type, which is given by its relation.
Vector<Oid> tables_of_type(Oid relation);

} // namespace cdc::control
