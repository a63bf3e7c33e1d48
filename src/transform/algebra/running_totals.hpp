// The running totals of a grouping: a table with each group's aggregates, which follow the changed rows alone.
//
// An extreme comes with its **ties**, a number of rows that surely have that very value. A group is read again only
// when that number reaches zero, or when it holds what can't be taken out of a sum, such as NaN or a failed expression.
#pragma once

#include "transform/algebra/evaluation.hpp"
#include "transform/algebra/grouping.hpp"

namespace cdc::transform::algebra {

StateShape shape_of_totals(const Grouping& grouping);

// A SELECT of the grouping's wanted attributes from its table.
Sql rows_of_totals(const Grouping& grouping, Oid table);

// Fills the table anew. The tables of the groupings beneath it stand at that instant.
void start_totals(const Grouping& grouping, const Instant& instant);

// Moves the table through the pass's period, and gives the grouping's changes.
std::optional<Sql> advance_totals(const Grouping& grouping, Pass& pass);

} // namespace cdc::transform::algebra
