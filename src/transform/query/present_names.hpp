// A transform's query as its owner would write it today.
#pragma once

#include "transform/query/definition.hpp"

namespace cdc::transform {

// The query with its views expanded, over the names that its tables and columns have now. Nothing if none of those,
// no view and no enum's label has been renamed, or if one is gone.
std::optional<String> query_with_present_names(const Definition& definition);

} // namespace cdc::transform
