// A captured table as it was at an instant.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The body of the generated as-of function.
Sql as_of_query(const catalog::Instance& instance, const QualifiedName& live_history);

} // namespace cdc::store
