// The little phrases in which models name each other. Their parts are cut out as written, for the server to read.
#pragma once

#include <optional>

#include "core/memory.hpp"

namespace cdc {

// `model(column, …) [AS role]`
struct ReferenceClause {
    String model;
    Strings columns; // none if there are no parentheses
    String role;
};

// `table [AS alias] [AS OF time] ON condition`
struct LookupClause {
    String table;
    String alias;
    String condition;
    String as_of = {};
};

std::optional<ReferenceClause> parse_reference(StringView written);
std::optional<LookupClause> parse_lookup(StringView written);

} // namespace cdc
