// DROP EXTENSION leaves the current and history views. They call a few of the extension's functions, which therefore
// move to a schema of their own and get bodies in SQL.
#pragma once

#include "pg/server.hpp"

namespace cdc::control {

// Whether a statement names the extension or its schema for dropping, and the current user may drop that.
bool drops_extension(Node* statement);

void let_views_outlast_extension();

} // namespace cdc::control
