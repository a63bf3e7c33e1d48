// What users are told of a transform.
#pragma once

#include "catalog/object.hpp"
#include "transform/query/query.hpp"

namespace cdc::transform {

// The number of a check's rows as last applied, which takes no look at its table. 0 for any other object.
int64 violations_of(const catalog::Object& object);

// The lines of cdc_explain, for a user who may read the transform.
Strings explain_object(const catalog::Object& object);

// For a query that is kept at each commit. It runs as the transform's owner.
void warn_of_missing_indexes(const catalog::Object& transform, const ResolvedQuery& query);

} // namespace cdc::transform
