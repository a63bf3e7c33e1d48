// Making a new model: its tables are created, adopted from the user, or taken over from an earlier model.
#pragma once

#include "model/declare/leftovers.hpp"
#include "model/kind/request.hpp"

namespace cdc::model {

// With `deferred`, the model is added to that list, and its implied inputs are left for the caller to add.
catalog::Object create_model(const Request& request, const QualifiedName& table,
                             const std::optional<Leftovers>& leftovers, Vector<ObjectId>* deferred);

} // namespace cdc::model
