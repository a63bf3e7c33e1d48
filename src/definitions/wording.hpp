// Choosing the words of a model's call: the user's own wherever they still mean what the model is.
#pragma once

#include "definitions/call.hpp"
#include "model/base/definition.hpp"

namespace cdc::definitions {

// The arguments of `create` that declare the model as it is now, whatever the settings of the session that runs it.
catalog::Options model_arguments(const Function& create, const catalog::Object& model,
                                 const model::Definition& definition);

} // namespace cdc::definitions
