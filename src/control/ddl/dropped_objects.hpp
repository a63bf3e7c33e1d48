// Following what a DDL command has dropped: sources, their parts, and generated objects.
#pragma once

#include "catalog/access.hpp"

namespace cdc::control {

// For the sql_drop event. The end of an ALTER TABLE adds that command to the DDL history. Returns whether anything
// of pg_cdc's was touched.
bool follow_drops(Node* statement);

// Has the models that read an object look at it again.
void recheck_dependents(ObjectId id);

} // namespace cdc::control
