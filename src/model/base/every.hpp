// The intervals whose multiples can be counted from 1 January 2001, for PIT tables, bridges and transforms.
#pragma once

#include "pg/relation.hpp"

namespace cdc::model {

void require_countable(const Interval& every);

} // namespace cdc::model
