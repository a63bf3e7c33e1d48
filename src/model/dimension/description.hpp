// A dimension of any kind, as facts and cubes see it.
#pragma once

#include "model/base/definition.hpp"
#include "model/base/star.hpp"

namespace cdc::model {

Strings dimension_kinds();

// Without a role.
StarDimension describe_dimension(const catalog::Object& dimension);

// Declares a hierarchy over a dimension's attributes, as the current user.
void add_levels(const catalog::Object& dimension, const String& hierarchy, const Strings& levels);

} // namespace cdc::model
