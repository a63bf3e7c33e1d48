// A dimension of any kind, as facts and cubes see it.
#pragma once

#include "model/base/definition.hpp"
#include "model/base/star.hpp"

namespace cdc::model {

Strings dimension_kinds();

// The description has no role.
StarDimension describe_dimension(const catalog::Object& dimension);

// Declares a hierarchy over a dimension's attributes, as the current user.
void add_levels(const catalog::Object& dimension, const String& hierarchy, const Strings& levels);

// Whether a model is a dimension with an effective_time, and so loses versions to ordinary corrections.
bool has_business_time(const catalog::Object& model);

} // namespace cdc::model
