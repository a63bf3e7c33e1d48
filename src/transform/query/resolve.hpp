// The steps that making a definition shares with resolving one.
#pragma once

#include "transform/query/definition.hpp"

namespace cdc::transform {

Vector<const Input*> inputs_of(const Definition& definition, ObjectId transform);

// Refuses a result column that no table can have.
Vector<pg::Column> result_columns(const Query* query);

} // namespace cdc::transform
