// Making and altering a source's tables in the target, and spreading them over a Citus cluster.
#pragma once

#include "sink/target/connection.hpp"
#include "sink/target/layout.hpp"

namespace cdc::sink {

// Takes the tables and their views from one layout to another, and sets Layout::has_primary_key.
void alter_target(Connection& connection, const TargetNames& names, const Layout& before, Layout& after);

// What the target's index has for a part of the key. Arrays of one element are equal if both hold NULL.
Sql key_term(const KeyPart& part, const Sql& value);

} // namespace cdc::sink
