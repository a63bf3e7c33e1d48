// Reading whole versions from the current and prior tables in SQL. The tables leave out what can be worked out; see
// version.hpp.
#pragma once

#include "store/schema/version.hpp"

namespace cdc::store {

// A header of an unqualified row of the current or the prior table.
Sql stored_header(const catalog::Instance& instance, Oid table, Header header);

// What a FROM clause names in place of the prior table: its rows, with the values that they leave to runs.
Sql closed_versions(const catalog::Instance& instance);

// Gives the tables that version 0.1.0 made their column of offsets, without a rewrite. The caller holds them
// exclusively.
void add_offsets_column(const catalog::Instance& instance);

} // namespace cdc::store
