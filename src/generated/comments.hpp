// The comments on the columns of generated relations.
#pragma once

#include "pg/server.hpp"

namespace cdc::generated {

// Empty if the column has none, or doesn't exist.
String column_comment(Oid relation, const String& column);

// An empty comment removes the column's. The caller has locked the relation against other comments.
void set_column_comment(Oid relation, const String& column, const String& comment);

// Gives each column of `to` that has no comment that of the column of its name in `from`.
void copy_column_comments(Oid from, Oid to);

} // namespace cdc::generated
