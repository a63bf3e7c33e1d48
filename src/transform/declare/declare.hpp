// Declaring, redefining, rebuilding and removing a transform. model/declare/declare.hpp and model/base/model.hpp say
// what the functions of the same names do for any model.
#pragma once

#include "model/base/model.hpp"
#include "model/kind/request.hpp"

namespace cdc::transform {

catalog::Object declare(const model::Request& request);

// Applies a transform, after giving its tables the shape that its inputs' schema changes call for.
model::Outcome reshape_and_apply(const catalog::Object& transform, std::optional<Lsn> from, Lsn through);

int64 rebuild(const catalog::Object& transform);

// Drops the side tables, which are of no use without the transform.
void withdraw(const catalog::Object& transform);

// The furthest that a reader of the transform's store has come. The transform must not be restated short of that, or
// the reader would pass over the changes in between.
Lsn furthest_reader(ObjectId transform);

} // namespace cdc::transform
