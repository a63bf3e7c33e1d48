// Asking for a role's rights on a relation.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

// Whether a role may read all columns of a relation. False for InvalidOid, and for a relation that has been dropped.
inline bool may_select(Oid relation, Oid role = GetUserId()) {
    bool is_missing = false;
    return relation != InvalidOid && pg_class_aclcheck_ext(relation, role, ACL_SELECT, &is_missing) == ACLCHECK_OK;
}

} // namespace cdc::pg
