// A captured table as the source of a model.
#pragma once

#include "model/input/origin.hpp"

namespace cdc::model {

const Origin& captured_origin(const catalog::Object& table);

} // namespace cdc::model
