// Bringing the expressions of a definition to the new types of the columns that they read.
#pragma once

#include "store/ddl/retype.hpp"

namespace cdc::model {

// Makes a model's filters, lookups and values what its declaring call would make them now. An expression that such a
// call would refuse stays as it is. Returns whether any has changed.
bool retype_expressions(ObjectId id, const String& source, const Vector<store::Retyping>& retypings);

} // namespace cdc::model
