// Giving columns of a model's tables other types from outside its apply.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

// Runs `alter` while the model's views are out of the way. The views, and the models that read this one, follow.
void retype_tables(const catalog::Object& model, FunctionRef<void()> alter);

} // namespace cdc::model
