// Reading the parse tree of an ALTER TABLE, which is also that of an ALTER TYPE on a composite type.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

using AlterActions = Vector<const AlterTableCmd*>;

// The actions of a statement, in their order. A statement of any other sort has none.
AlterActions actions_of(const Node* statement);

// The actions that are of one of some kinds.
AlterActions actions_of(const Node* statement, std::initializer_list<AlterTableType> kinds);

// Whether an ALTER COLUMN ... TYPE has a USING clause that does more than cast its column up to so many times.
bool computes_new_values(const AlterTableCmd& action, int most_casts);

} // namespace cdc::pg
