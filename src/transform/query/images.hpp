// Values that are equal and yet not the same, such as 1.0 and 1.00.
#pragma once

#include "pg/relation.hpp"

namespace cdc::transform {

// Whether a type has a B-tree ordering.
bool is_orderable(Oid type);

// Whether it has one, under which equal values are stored alike.
bool has_one_image(const pg::ColumnType& type);

} // namespace cdc::transform
