// Making the generated views obey the row security of their source.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// Brings an instance's views in line with its source and with its option row_security.
void follow_row_security(ObjectId id);

} // namespace cdc::store
