// What the rest of pg_cdc asks of a cube: the same as model/base/model.hpp has for the models that are kept from
// history.
#pragma once

#include "model/base/model.hpp"

namespace cdc::cube {

inline constexpr const char* kind = catalog::kind::cube;

bool has_work(const catalog::Object& cube);

// A cube takes its fact as it is, so it has no use for the LSNs, except that it is filled anew without `from`.
model::Outcome apply(const catalog::Object& object, std::optional<Lsn> from, Lsn through);

// Reports each cell that differs from a recomputation of the facts that the cube has read.
void verify(const catalog::Object& object, FunctionRef<void(const String& key, const String& problem)> report);

// Computes every cell anew, and chooses the aggregates again. Returns the number of rows written.
int64 rebuild(const catalog::Object& cube);

// Marks the cube's inputs as read, so that their journals keep no rows for this cube.
void withdraw(const catalog::Object& cube);

} // namespace cdc::cube
