// Declaring, replacing and rebuilding a model or a cube, as the current user. The models that are built on it follow in
// the same transaction.
#pragma once

#include "model/kind/request.hpp"

namespace cdc::control {

catalog::Object declare_model(const model::Request& request);

// Returns the number of rows that had to be written.
int64 rebuild_model(const catalog::Object& object);

} // namespace cdc::control
