// Keeping a cube's tables equal to its fact. The caller holds the locks of the cube and of what it reads, so that
// neither changes meanwhile, and runs these as the cube's owner.
#pragma once

#include "cube/definition/definition.hpp"

namespace cdc::cube {

// Lists the fact and the parent-child dimensions as what the cube reads, and has them keep journals.
void follow_inputs(const Cube& cube);

// An apply keeps the aggregates that a cube has, if it has any, since saved queries may name them.
enum class Aggregates { keep, choose };

// Computes every cell. Returns the number of rows written.
int64 refill(const Cube& cube, Aggregates aggregates);

// The facts that came (1) or went (-1) and that the cube has yet to read, as a relation.
Sql unread_facts(const Cube& cube, int sign);

} // namespace cdc::cube
