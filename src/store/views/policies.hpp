// What the row security of a source lets a role see. Nothing here locks the source: a reader of a generated view holds
// that view, and DDL that holds the source must be able to get the view (see generated/ddl_locks.hpp).
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

// A relation that a query of a source reads.
struct RelationRead {
    Oid relation;
    Oid role; // whose policies apply: the owner of a view above it, or InvalidOid for the reader
};

// The source, and for a view all that lies beneath it.
Vector<RelationRead> relations_read_by(Oid source);

// Whether a policy could hide a row of the source from some role.
bool has_row_security(Oid source);

// Whether any policy applies when the current user reads the source.
bool restricts_reader(Oid source);

// What the policies of a table demand of a row that the current user selects, over the columns of relation 1. Null if
// they pass every row. The caller has found that they apply.
Expr* select_condition(Oid table);

} // namespace cdc::store
