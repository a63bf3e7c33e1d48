// Drawing from the catalog's sequences. No privilege keeps a member of pg_write_all_data from setting a sequence, so a
// number is held against the catalog's tables, which only the extension's owner can write.
#pragma once

#include "pg/server.hpp"

namespace cdc::catalog {

// A number above `highest`, the highest one in use. A sequence that is behind that number, or has leapt most of the way
// to its end, is put right first.
int64 next_number(const char* sequence, int64 highest);

} // namespace cdc::catalog
