// Telling transforms of the commands that change the views, functions and names in their queries.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// For the end of any command. Returns whether a transform has work to do.
bool follow_in_transforms(Node* statement);

} // namespace cdc::control
