// Values can be equal without being alike, as 1.0 and 1.00 are, and the server shows whichever a group meets first.
// These make a query show the one whose text sorts first. The algebra does the same by itself.
#pragma once

#include "transform/query/tree.hpp"

namespace cdc::transform {

// Turns such a DISTINCT into DISTINCT ON, whose ties are then to be broken.
void choose_among_distinct(Query* query);

// Puts an aggregate in the place of each such value of GROUP BY.
void choose_among_grouped(Query* query);

} // namespace cdc::transform
