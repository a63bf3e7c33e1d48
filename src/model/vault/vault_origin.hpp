// A hub, link or satellite as the source of a model.
#pragma once

#include "model/input/affected_keys.hpp"

namespace cdc::model {

const Origin& vault_origin(const catalog::Object& model);

// The business keys of all the model's rows. A satellite's come with their multi-active keys.
HeldKeys business_keys_in(const catalog::Object& model);

} // namespace cdc::model
