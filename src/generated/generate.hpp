// Making and remaking the objects that pg_cdc generates for a user. They are ordinary objects that the user owns.
#pragma once

#include "catalog/relations.hpp"
#include "pg/role.hpp"

namespace cdc::generated {

// Runs a scope as a role, with DDL that fires no event triggers and prints no notices.
class Generating : public pg::RunAs {
public:
    explicit Generating(Oid role);
};

// Creates a schema for the current user if it is absent, and checks that they may create objects in it.
void require_schema(const String& name);

// An error with `hint` if a relation or type has this name.
void require_free_name(const QualifiedName& name, const String& hint);

// Runs the CREATE statement of a table, view, foreign table or composite type, and records the result in `role`.
// It runs as the extension's owner, since a table's owner needs no right on the shared schemas, so the statement must
// evaluate nothing that a user wrote. The result belongs to `owner` and has no grants.
Oid create_relation(ObjectId object, StringView role, Oid owner, const QualifiedName& name, const Sql& statement,
                    const String& comment);

// Runs any other such statement, for example CREATE INDEX.
void run_as_extension(const Sql& statement);

// Runs DDL on an existing relation as its owner. The server evaluates a relation's constraints, partition key and index
// predicates as whoever alters it, and the owner may have written those.
void run_as_owner(Oid relation, const Sql& statement);

// `TABLE "s"."t"`, `VIEW "s"."v"` and so on, for ALTER, DROP and COMMENT.
Sql kind_and_name(Oid relation);

// Makes the view in `role` show `query`, creating it under `name` if it is absent. Its grants stay, and so do the views
// that users built on it, unless they use a column that is gone or has another type: that is an error naming them.
void define_view(ObjectId object, StringView role, Oid owner, const QualifiedName& name, const Sql& query,
                 const String& comment);

// Makes a view depend on nothing while it keeps its columns, so that the tables under it can be altered.
void stub_view(Oid view);
Sql stub_query(Oid relation);

// Drops generated relations together, with the functions that return them, and removes them from the catalog. An
// error if a user's object depends on one, unless `cascade`.
void drop_relations(const Vector<catalog::RelationUse>& relations, bool cascade);

// Creates or replaces the SQL function that returns rows of a generated composite type, and has that type's owner.
void define_function(Oid result_type, const QualifiedName& name, const Sql& arguments, const Sql& attributes,
                     const Sql& query, const String& comment);
Oid function_returning(Oid composite_type); // InvalidOid if it is gone

void set_owner(Oid relation, Oid owner);
void set_function_owner(Oid function, Oid owner);

// A role, or PUBLIC, for GRANT and REVOKE.
Sql grantee_name(Oid role);

} // namespace cdc::generated
