// A link or satellite lends its sources to the hubs and links that it references, so that these hold each of its keys.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

// Lends what a definition has to lend, and takes back what the model lent to those that it read before.
void add_implied_inputs(const catalog::Object& model, const Definition& definition,
                        const Vector<ObjectId>& read_before);

} // namespace cdc::model
