// Keeping out of a query whatever could give another result for the same rows at another time.
#pragma once

#include "transform/query/tree.hpp"

namespace cdc::transform {

// Refuses a literal such as 'today'::date, which analysis has turned into a fixed date. `statement` is the query as the
// grammar made it.
void refuse_moving_literals(Node* statement, Query* query);

// Refuses the functions that aren't immutable, except those built-in ones that depend only on the settings which
// ResolvedQuery pins. Returns the signatures of the functions that aren't built in.
Map<String, Oid> check_functions(Query* query, bool has_instant);

// Makes each cast of a text to a date or a time fail for a value such as 'now'.
void guard_casts(Query* query);
void require_fixed_time(StringView value);

// Makes each call of cdc_instant() read the WITH query hdr__instant. Returns whether there is any.
bool bind_instant(Query* query);

} // namespace cdc::transform
