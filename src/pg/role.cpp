#include "pg/role.hpp"

#include "pg/attached_code.hpp"
#include "pg/error.hpp"
#include "pg/query.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "utils/timestamp.h"
}

namespace cdc::pg {
namespace {

// pg_file_settings parses the configuration files, which is too slow for each commit. So it is read once for each
// reload.
const char* search_path_of_server() {
    static char* path = nullptr;
    static TimestampTz read_at_reload = 0;
    if (path == nullptr || read_at_reload != PgReloadTime) {
        const Sql configured = R"(
            SELECT coalesce((SELECT setting FROM pg_file_settings WHERE name = 'search_path' AND applied LIMIT 1),
                            '"$user", public'))";
        char* fresh = MemoryContextStrdup(TopMemoryContext, query(configured).front().get<String>(0).c_str());
        if (char* former = std::exchange(path, fresh)) {
            pfree(former);
        }
        read_at_reload = PgReloadTime;
    }
    return path;
}

} // namespace

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): only valid within the object's scope
void LocalSettings::set(const char* name, const char* value) const {
    set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void LocalSettings::pin_formats() const {
    set("DateStyle", "ISO, YMD");
    set("TimeZone", "UTC");
    set("IntervalStyle", "postgres");
    set("extra_float_digits", "1");
    set("bytea_output", "hex");
}

RunAs::RunAs(Oid role) {
    GetUserIdAndSecContext(&previous_role_, &previous_context_);
    SetUserIdAndSecContext(role, previous_context_ | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION |
                                     security::run_as);
    settings_.set("search_path", "pg_catalog, pg_temp");
    settings_.set("row_security", "off");
    // The planner would otherwise evaluate the CHECK constraints of other roles' tables.
    settings_.set("constraint_exclusion", "off");
}

bool security::has(int bit) {
    Oid user = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&user, &context);
    return (context & bit) != 0;
}

void use_own_search_path(const LocalSettings& settings, const Set<Oid>& schemas) {
    const Oid user = GetUserId();
    Strings path{"pg_catalog"};
    {
        const RunAs reader_of_settings(BOOTSTRAP_SUPERUSERID);
        const Sql configured = R"(
            SELECT coalesce(
                (SELECT substr(s, length('search_path=') + 1) FROM pg_db_role_setting, unnest(setconfig) s
                 WHERE starts_with(s, 'search_path=') AND setrole IN (0, $1) AND setdatabase IN (0, $2)
                 ORDER BY setrole DESC, setdatabase DESC LIMIT 1),
                $3))";
        const Vector<Row> rows =
            query(configured, {Reference{user}, Reference{MyDatabaseId}, String(search_path_of_server())},
                  {.keep_plan = true});
        path.push_back(rows.front().get<String>(0));
    }
    if (path.back().empty()) {
        path.pop_back();
    }
    for (const Oid schema : schemas) {
        path.emplace_back(quote_identifier(get_namespace_name(schema)));
    }
    path.emplace_back("pg_temp");
    settings.set("search_path", join(path).c_str());
}

void with_path_if_needed(Oid schema, FunctionRef<void()> body) {
    ErrorData* error = attempt(body);
    if (error == nullptr) {
        return;
    }
    if (!is_unknown_name(*error)) {
        ReThrowError(error);
    }
    const LocalSettings settings;
    use_own_search_path(settings, {schema});
    body();
}

String role_name(Oid role) {
    return GetUserNameFromId(role, false);
}

bool acts_for(Oid role) {
    return has_privs_of_role(GetUserId(), role);
}

void require_owner(Oid owner, const String& object) {
    if (!acts_for(owner)) {
        fail(ERRCODE_INSUFFICIENT_PRIVILEGE, text("must be owner of {}", object));
    }
}

} // namespace cdc::pg
