// What is done before a DDL command runs: refusing what would break capture, and noting what its end can't tell.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

void before_command(Node* statement);

} // namespace cdc::control
