// Reading a column that joined the key although it had been NULL.
//
// A stored key has no NULL. So those versions and changes have a stand-in for the NULL, and a dropped column
// hdr__was_null_<ordinal> beside it is true in them. Whatever shows a row as it was puts the NULL back.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

String null_flag_name(const catalog::StoredColumn& column);
bool is_null_flag(const catalog::StoredColumn& column);

// Null if the column has never had a stand-in.
const catalog::StoredColumn* null_flag_of(const catalog::Instance& instance, const catalog::StoredColumn& column);

// A column of the row `alias`, which may be empty, with NULL in place of a stand-in.
Sql without_stand_in(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias);

} // namespace cdc::store
