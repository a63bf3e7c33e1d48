// A hub, link or satellite as the source of a model.
#pragma once

#include "model/input/affected_keys.hpp"

namespace cdc::model {

const Origin& vault_origin(const catalog::Object& model);

// Of all its rows, a satellite's with their multi-active keys.
HeldKeys business_keys_in(const catalog::Object& model);

} // namespace cdc::model
