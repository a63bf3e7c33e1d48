// Creating the objects of hundreds of tables or models in one transaction, without filling the server's lock table.
//
// The server locks each relation, type and function that is created, about 80 for a captured table with its vault.
// No other session can see those objects before the commit, so their locks guard nothing.
#pragma once

#include "pg/error.hpp"

namespace cdc::generated {

// As pg::attempt, but gives up the locks that `body` has taken on objects that this transaction created.
ErrorData* attempt_without_new_locks(FunctionRef<void()> body);

// The same for a step that returns nothing: its error is raised, and its memory is freed.
void as_one_of_many(FunctionRef<void()> step);

} // namespace cdc::generated
