// The sources of a link or satellite are implied inputs of the hubs and links that it references, so that those hold
// each of its keys.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

// Adds the inputs that a definition implies, and removes those that the model implied for the models it read before.
void add_implied_inputs(const catalog::Object& model, const Definition& definition,
                        const Vector<ObjectId>& read_before);

// Does so for several new models, and amends each model that they reference once.
void add_implied_inputs(const Vector<ObjectId>& new_models);

} // namespace cdc::model
