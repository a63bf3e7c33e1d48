// Making any query read its captured tables as they were at an instant. This knows nothing of a session's instant.
#pragma once

#include "store/past/past_request.hpp"

namespace cdc::store {

// Changes, in place, a query that the server has analysed and rewritten: each captured table that it reads becomes a
// subquery over the store. The server still checks the rights on the table, and its policies apply.
//
// Writing a captured table, or locking its rows, is an error. The subqueries of policies stay as they are, since
// today's rights decide. The bodies of set-returning SQL functions are taken in where the server would do that; other
// functions read what they would.
PastDependencies rewrite_at(Query* query, const PastRequest& request);

} // namespace cdc::store
