// Reading the expressions of a definition, after the types that they name or read may have changed.
#pragma once

#include "pg/expression.hpp"

namespace cdc::model {

// A foreign domain counts as its base type, and a foreign cast is an error: see foreign_code.hpp. If the expression no
// longer fits as it is, its constants of enums take the type of what they are compared with, which may be text now.
pg::Expression read_stored(const String& written, const pg::Scope& scope, bool is_condition);

// Nothing if it doesn't fit the scope.
std::optional<pg::Expression> try_stored(const String& written, const pg::Scope& scope, bool is_condition);

} // namespace cdc::model
