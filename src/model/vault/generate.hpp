// A vault for a whole schema, from its primary and foreign keys.
#pragma once

#include "model/kind/request.hpp"

namespace cdc::model {

// The declarations, in an order in which they can be made.
Vector<Request> vault_for_schema(const String& source_schema, const String& target_schema);

// Gives such a declaration the arguments that its call leaves out.
Request with_defaults(Request request);

// A declaration as the statement that makes it.
String call_for(const Request& request);

} // namespace cdc::model
