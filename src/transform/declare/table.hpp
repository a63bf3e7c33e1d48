// A transform's own table and its store: giving them the query's columns, and following what the owner does to them.
#pragma once

#include "transform/query/definition.hpp"

namespace cdc::transform {

// Makes the table for the current user.
void create_table(const catalog::Object& transform, const QualifiedName& name, const ResolvedQuery& query);

// Whether the tables were last shaped for these columns and this key.
bool has_shape(const catalog::Object& transform, const ResolvedQuery& query);

// Gives the table the query's columns, beside those that its owner has added. Creates, reshapes or drops the store,
// makes the side tables anew, and has the next apply restate the transform. It runs as the owner, who holds the locks.
void reshape(const catalog::Object& transform, const ResolvedQuery& query);

// After a user's DDL on the table: refuses a change to the query's columns, and passes a new owner on to the side
// tables and the store.
void follow_table(const catalog::Object& transform, Node* statement);

} // namespace cdc::transform
