// Having the server choose the casts and operators of a stored expression again.
#pragma once

#include "pg/expression.hpp"

namespace cdc::model {

// An expression as it would be stored had it been declared on the types in `after`. Its text spells out the casts and
// operators that the server chose for the types in `before`, and those are chosen again. Nothing if that fails.
std::optional<String> resolve_again(const String& stored, const pg::Scope& before, const pg::Scope& after,
                                    bool is_condition);

} // namespace cdc::model
