// Which results depend on the order of rows, and the values that complete such an order.
#pragma once

#include "transform/query/tree.hpp"

namespace cdc::transform {

// A text that differs wherever two values do.
Node* image_of(Node* value);

// What to sort by next, so that rows which still tie are the same in some values. `identify` tells whether sorting by
// some of them leaves no ties at all.
tree::Nodes tie_breakers(const tree::Nodes& values, FunctionRef<bool(const tree::Nodes&)> identify);

tree::Nodes joined(tree::Nodes left, const tree::Nodes& right);

// Empty for a function that isn't built in.
StringView built_in_name(Oid function);

bool is_extreme(Oid aggregate); // min or max
bool depends_on_order(Oid aggregate, const tree::Nodes& arguments);

} // namespace cdc::transform
