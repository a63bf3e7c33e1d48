#include "catalog/admin_log.hpp"

#include "catalog/object.hpp"

namespace cdc::catalog {
namespace {

// The log holds names, since the number of a dropped role may pass to another in a restore.
std::optional<String> name_of_role(Oid role) {
    const char* name = GetUserNameFromId(role, true);
    return name == nullptr ? std::nullopt : std::optional<String>(name);
}

} // namespace

void log_admin_call(const char* call, StringView name) {
    if (!has_column("admin_calls", "call")) {
        return; // the log begins with the update of the extension
    }
    const std::optional<Object> object = find_object(name);
    insert("admin_calls",
           {pg::Timestamp{GetCurrentTimestamp()}, name_of_role(GetSessionUserId()), call, name,
            object ? std::optional(object->id) : std::nullopt, name_of_role(object ? owner_of(*object) : GetUserId())});
}

} // namespace cdc::catalog
