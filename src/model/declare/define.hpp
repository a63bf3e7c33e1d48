// Turning a call into a model's definition, by the function that the model's kind has for that.
#pragma once

#include "model/kind/kinds.hpp"
#include "model/kind/request.hpp"

namespace cdc::model {

Definition define(const catalog::Object& model, const Declaration& declaration);

// For a model that exists. The new definition has the state of the `earlier` one.
Definition define_again(const catalog::Object& model, const Request& request, const Definition& earlier);

// Whether two definitions make the same rows.
bool mean_the_same(Definition a, Definition b);

// The objects that a definition names, as far as they exist.
Vector<ObjectId> objects_read(const Definition& definition);

} // namespace cdc::model
