#include "catalog/admin_log.hpp"

#include "catalog/object.hpp"
#include "catalog/relations.hpp"

namespace cdc::catalog {
namespace {

// The log holds names, since the number of a dropped role may pass to another in a restore.
std::optional<String> name_of_role(Oid role) {
    const char* name = GetUserNameFromId(role, true);
    return name == nullptr ? std::nullopt : std::optional<String>(name);
}

// An object whose table a command has just dropped has no owner left, so the role that dropped it takes that place.
Oid owner_at_call(const std::optional<Object>& object) {
    const Oid table = object ? find_relation(object->id, role::table) : InvalidOid;
    return object && (table == InvalidOid || pg::relation_exists(table)) ? owner_of(*object) : GetUserId();
}

} // namespace

void log_admin_call(const char* call, StringView name) {
    if (!has_column("admin_calls", "call")) {
        return; // the log begins with the update of the extension
    }
    const std::optional<Object> object = find_object(name);
    insert("admin_calls", {pg::Timestamp{GetCurrentTimestamp()}, name_of_role(GetSessionUserId()), call, name,
                           object ? std::optional(object->id) : std::nullopt, name_of_role(owner_at_call(object))});
}

} // namespace cdc::catalog
