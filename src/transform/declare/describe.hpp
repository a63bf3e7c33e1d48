// What users are told of a transform.
#pragma once

#include "catalog/object.hpp"

namespace cdc::transform {

// The number of a check's rows as last applied, which takes no look at its table. 0 for any other object.
int64 violations_of(const catalog::Object& object);

// The lines of cdc_explain, for a user who may read the transform.
Strings explain_object(const catalog::Object& object);

} // namespace cdc::transform
