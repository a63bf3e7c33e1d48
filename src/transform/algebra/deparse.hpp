// Turning an expression that the server has analysed into a term.
#pragma once

#include "transform/algebra/term.hpp"
#include "transform/query/tree.hpp"

namespace cdc::transform::algebra {

// Gives the term that stands for a node and all within it, or null if the node is to be kept.
using PartFor = FunctionRef<const Term*(Node*)>;

// The settings are those of ResolvedQuery::pin_settings().
const Term* deparse(Node* expression, PartFor part_for);

using tree::type_of;

} // namespace cdc::transform::algebra
