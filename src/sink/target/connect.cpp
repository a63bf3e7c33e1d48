#include "sink/target/connect.hpp"

#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"

extern "C" {
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "foreign/foreign.h"
#include "libpq-fe.h"
#include "mb/pg_wchar.h"
}

namespace cdc::sink {
namespace {

constexpr int64 default_connect_seconds = 10;

// A server's and a mapping's other options are postgres_fdw's own.
Set<String> libpq_keywords() {
    PQconninfoOption* defaults = PQconndefaults();
    if (defaults == nullptr) {
        pg::fail(ERRCODE_OUT_OF_MEMORY, "could not get the default options of libpq");
    }
    Set<String> keywords;
    for (const PQconninfoOption* option = defaults; option->keyword != nullptr; ++option) {
        keywords.insert(option->keyword);
    }
    PQconninfoFree(defaults);
    return keywords;
}

} // namespace

ConnectOptions::ConnectOptions(const String& server_name, Oid role)
    : server(server_name), values{{"fallback_application_name", "pg_cdc"},
                                  {"keepalives_idle", "15"},
                                  {"keepalives_interval", "5"},
                                  {"keepalives_count", "3"}},
      needs_password(!superuser_arg(role)) {
    const ForeignServer* foreign = GetForeignServerByName(server.c_str(), false);
    if (!pg::compat::may_use_server(foreign->serverid, role)) {
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, foreign->servername);
    }
    // Another wrapper's validator would let anyone set the options that postgres_fdw keeps for superusers.
    const Oid validator = GetForeignDataWrapper(foreign->fdwid)->fdwvalidator;
    if (validator == InvalidOid || StringView(get_func_name(validator)) != "postgres_fdw_validator") {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("server \"{}\" is not one of postgres_fdw", server));
    }
    const auto is_mapped = [&](Oid user) {
        return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(user),
                                     ObjectIdGetDatum(foreign->serverid));
    };
    if (!is_mapped(role) && !is_mapped(InvalidOid)) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT,
                 text("role \"{}\" has no user mapping for server \"{}\"", pg::role_name(role), server),
                 {.hint = "Make one with CREATE USER MAPPING."});
    }
    const Set<String> keywords = libpq_keywords();
    for (const List* options : {foreign->options, GetUserMapping(role, foreign->serverid)->options}) {
        for (int i = 0; i < list_length(options); ++i) {
            auto* option = static_cast<DefElem*>(list_nth(options, i));
            if (keywords.contains(option->defname)) {
                values[option->defname] = defGetString(option);
            } else if (StringView(option->defname) == "password_required" && !defGetBoolean(option)) {
                needs_password = false;
            }
        }
    }
    values["client_encoding"] = GetDatabaseEncodingName();
    if (const auto password = values.find("password");
        needs_password && (password == values.end() || password->second.empty())) {
        refuse_without_password("its user mapping has none");
    }
}

int64 ConnectOptions::timeout() const {
    const auto option = values.find("connect_timeout");
    const int64 seconds = option == values.end() ? 0 : std::strtol(option->second.c_str(), nullptr, 10);
    return (seconds > 0 ? std::min<int64>(seconds, SECS_PER_DAY) : default_connect_seconds) * USECS_PER_SEC;
}

uint64 ConnectOptions::fingerprint() const {
    uint64 hash = needs_password ? 1 : 0;
    for (const auto& [keyword, value] : values) {
        const String pair = keyword + "=" + value;
        hash = hash_bytes_extended(reinterpret_cast<const unsigned char*>(pair.data()), static_cast<int>(pair.size()),
                                   hash);
    }
    return hash;
}

void ConnectOptions::refuse_without_password(const char* detail) const {
    pg::fail(ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED,
             text("a role that is no superuser needs a password for server \"{}\", and {}", server, detail),
             {.hint = "A superuser can lift this by setting password_required to false in the user mapping."});
}

} // namespace cdc::sink
