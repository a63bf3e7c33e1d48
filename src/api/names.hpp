// Reading the arguments that name things.
#pragma once

#include "catalog/lookup.hpp"
#include "pg/function.hpp"

namespace cdc::api {

using catalog::find_named;

// The captured table that the argument `name` names.
catalog::Object table_argument(const pg::Call& call);

// The same for an action that a transform doesn't allow.
catalog::Object own_table_argument(const pg::Call& call, const char* action);

// A captured table that the current user may read.
catalog::Object readable_table(const String& name);

// A number from 0 to 1.
double share_argument(const pg::Call& call, StringView argument);

// A list of SQL identifiers, folded.
std::optional<Strings> columns_argument(const pg::Call& call, StringView argument);

} // namespace cdc::api
