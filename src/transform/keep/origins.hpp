// Which columns of which inputs the versions of a transform's store come from.
#pragma once

#include "transform/query/definition.hpp"
#include "catalog/instance.hpp"

namespace cdc::transform {

Origins origins_of(const Definition& definition);

// Saves in the state that a store has been restated in full from an instant on. Older versions stay as they were.
void note_origins(ObjectId transform, Definition& definition, const catalog::Instance& store, TimestampTz first);

// The instances that an object reads, directly or through models and the stores of transforms.
Set<ObjectId> instances_behind(const catalog::Object& object);

} // namespace cdc::transform
