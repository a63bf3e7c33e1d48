#include "store/lifecycle/followed_schemas.hpp"

#include "catalog/admin_log.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "store/lifecycle/request.hpp"
#include "store/lifecycle/skipped_tables.hpp"

extern "C" {
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
}

namespace cdc::store {
namespace {

bool catalog_has_follows() {
    return catalog::has_column("follows", "schema_name");
}

void visit_follow(Oid schema, pg::RowVisitor visit) {
    if (const char* name = get_namespace_name(schema); name != nullptr && catalog_has_follows()) {
        catalog::scan("follows", "follows_pkey", pg::Value(name).datum, SnapshotSelf, visit);
    }
}

bool role_exists(Oid role) {
    return SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(role));
}

// A command that puts a table in a schema holds a lock on that schema. So each new table either has committed before
// the caller looks for tables, or finds the schema followed.
void wait_for_new_tables(Oid schema) {
    LockDatabaseObject(NamespaceRelationId, schema, 0, AccessExclusiveLock);
}

} // namespace

std::optional<FollowedSchema> find_followed_schema(Oid schema) {
    std::optional<FollowedSchema> found;
    visit_follow(schema, [&](const pg::Row& row) {
        found = {row.get<String>(0), row.get<Oid>(1), row.get<Strings>(2),
                 request_with(catalog::Options::from_jsonb(row.datum(3)))};
    });
    return found;
}

bool is_followed_schema(Oid schema) {
    bool found = false;
    visit_follow(schema, [&](const pg::Row&) { found = true; });
    return found;
}

bool has_followed_schemas() {
    if (!catalog_has_follows()) {
        return false;
    }
    pg::IndexScan follows(catalog::relation("follows"), catalog::relation("follows_pkey"), SnapshotSelf);
    follows.seek({});
    return follows.next();
}

void follow_schema(Oid schema, const EnableRequest& options, const Strings& except_tables) {
    const String name = get_namespace_name(schema);
    if (IsReservedName(name.c_str()) || name == "information_schema" || name == catalog::schema) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 text("cannot follow schema {}: it belongs to the system or to pg_cdc", name));
    }
    const auto is_as_asked = [&] {
        const std::optional<FollowedSchema> existing = find_followed_schema(schema);
        if (existing) {
            arguments_of(existing->options)
                .require_same(arguments_of(options), text("the following of schema {}", name),
                              "Repeat the arguments that cdc.followed_schemas shows, or first pass follow => false.");
        }
        return existing && existing->except_tables == except_tables && role_exists(existing->follower) &&
               has_privs_of_role(existing->follower, GetUserId());
    };
    // Repeating the call locks nobody out.
    if (is_as_asked()) {
        return;
    }
    wait_for_new_tables(schema);
    if (!is_as_asked()) {
        catalog::execute("DELETE FROM cdc.follows WHERE schema_name = $1", {name});
        catalog::execute("INSERT INTO cdc.follows VALUES ($1, $2, $3, $4)",
                         {name, pg::Reference{GetUserId()}, except_tables, arguments_of(options).to_jsonb()});
        catalog::log_admin_call("cdc_enable_schema", name);
    }
}

void end_following(const String& schema) {
    if (catalog_has_follows() && catalog::execute("DELETE FROM cdc.follows WHERE schema_name = $1", {schema}) > 0) {
        clear_skips_in(get_namespace_oid(schema.c_str(), true));
    }
}

void end_all_following() {
    if (has_followed_schemas()) {
        for (const pg::Row& row : catalog::query("SELECT schema_name FROM cdc.follows")) {
            end_following(row.get<String>(0));
        }
    }
}

void rename_followed_schema(const String& old_name, const String& new_name) {
    end_following(new_name); // of a schema that was dropped while event triggers were off
    catalog::execute("UPDATE cdc.follows SET schema_name = $2 WHERE schema_name = $1", {old_name, new_name});
}

std::optional<String> extension_of(Oid table) {
    const char* name = get_extension_name(getExtensionOfObject(RelationRelationId, table));
    return name == nullptr ? std::nullopt : std::optional<String>(name);
}

bool is_application_table(Oid relation) {
    constexpr std::array kinds{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_FOREIGN_TABLE};
    if (!contains(kinds, get_rel_relkind(relation)) || get_rel_relispartition(relation)) {
        return false;
    }
    const Vector<catalog::RelationUse> uses = catalog::uses_of(relation);
    return std::none_of(uses.begin(), uses.end(), [](const auto& use) { return use.is_generated(); }) &&
           !extension_of(relation);
}

std::optional<String> reason_to_leave(const FollowedSchema& schema, Oid table) {
    if (contains(schema.except_tables, pg::name_of(table).name)) {
        return in_except_tables;
    }
    if (!role_exists(schema.follower)) {
        return "the role that followed its schema has been dropped";
    }
    if (!has_privs_of_role(schema.follower, pg::owner_of(table))) {
        return text("role \"{}\", which follows its schema, lacks the rights of its owner",
                    pg::role_name(schema.follower));
    }
    return std::nullopt;
}

std::optional<FollowedSchema> schema_following(Oid table) {
    std::optional<FollowedSchema> schema = find_followed_schema(get_rel_namespace(table));
    return schema && is_application_table(table) && !reason_to_leave(*schema, table) ? std::move(schema) : std::nullopt;
}

} // namespace cdc::store
