// Which columns of which inputs the versions of a transform's store come from.
#pragma once

#include "transform/query/definition.hpp"
#include "catalog/instance.hpp"

namespace cdc::transform {

Origins origins_of(const Definition& definition);

// Saves in the state that a store has been restated in full from an instant on. Older versions stay as they were.
void note_origins(ObjectId transform, Definition& definition, const catalog::Instance& store, TimestampTz first);

} // namespace cdc::transform
