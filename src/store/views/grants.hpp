// Who may read what is generated for an object.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// Lets a role read a captured table's views and functions, or no longer.
void set_reader(ObjectId instance, const String& role, bool may_read);

// Lets such a role run the functions too, which PUBLIC can't where default privileges or a REVOKE say so. It does
// nothing for a role that is gone or may no longer read the table.
void grant_functions(ObjectId instance, const String& role);

// Whether a role may read any of an object's generated relations, or of those of a transform's store. A sink has
// none, and counts as readable by its owner.
bool may_read(ObjectId object, Oid role = GetUserId());
void require_readable(ObjectId object);

} // namespace cdc::store
