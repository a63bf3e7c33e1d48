// The schemas whose new tables are captured by themselves, and which tables that covers.
#pragma once

#include "store/lifecycle/enable.hpp"

namespace cdc::store {

struct FollowedSchema {
    String name;
    Oid follower = InvalidOid; // only the tables that this role could enable itself are followed
    Strings except_tables;
    EnableRequest options;
};

// These run no statement, and find nothing until the extension is updated.
std::optional<FollowedSchema> find_followed_schema(Oid schema);
bool is_followed_schema(Oid schema);
bool has_followed_schemas();

// Starts following a schema as the current user, or changes its except_tables. Other options must stay as they are.
void follow_schema(Oid schema, const EnableRequest& options, const Strings& except_tables);

// Also for a schema that has been dropped.
void end_following(const String& schema);
void end_all_following();

void rename_followed_schema(const String& old_name, const String& new_name);

// The extension that a table belongs to.
std::optional<String> extension_of(Oid table);

// Whether a relation is a table of an application: no partition, and neither an extension's nor generated.
bool is_application_table(Oid relation);

// Why a followed schema leaves one of those alone; nothing if it doesn't.
std::optional<String> reason_to_leave(const FollowedSchema& schema, Oid table);
inline constexpr const char* in_except_tables = "it is in except_tables";

// The schema of an application's table, if it is followed and doesn't leave the table alone.
std::optional<FollowedSchema> schema_following(Oid table);

inline bool is_followed_table(Oid table) {
    return schema_following(table).has_value();
}

} // namespace cdc::store
