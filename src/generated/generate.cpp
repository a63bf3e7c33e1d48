#include "generated/generate.hpp"

#include "core/names.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "generated/dependents.hpp"
#include "generated/truncation.hpp"
#include "pg/ddl.hpp"
#include "pg/trust.hpp"
#include "generated/comments.hpp"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "commands/comment.h"
#include "utils/regproc.h"
}

namespace cdc::generated {
namespace {

// The creator's default privileges would otherwise open another owner's data.
void revoke_default_grants(Oid relation) {
    const Sql grantees = R"(
        SELECT DISTINCT a.grantee FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = $1 AND a.grantee <> c.relowner)";
    for (const pg::Row& row : catalog::query(grantees, {pg::Reference{relation}})) {
        run_as_extension(sql("REVOKE ALL ON {relation} FROM {grantee}",
                             {{"relation", pg::name_of(relation)}, {"grantee", grantee_name(row.get<Oid>(0))}}));
    }
}

// Replacing a view resets its options, such as a security_barrier that its owner has set.
Sql view_statement(const Sql& verb, const QualifiedName& name, Oid options_from, const Sql& query) {
    const auto option = [](const pg::Row& row) {
        return Sql(Identifier{row.get<String>(0)}) + " = " + Literal{row.get<String>(1)};
    };
    const Sql options =
        join_each(catalog::query("SELECT o.* FROM pg_class, pg_options_to_table(reloptions) o WHERE oid = $1",
                                 {pg::Reference{options_from}}),
                  option);
    return sql("{verb} VIEW {view} {options} AS {query}",
               {{"verb", verb},
                {"view", name},
                {"options", options.empty() ? Sql() : Sql("WITH (") + options + ")"},
                {"query", query}});
}

void redefine_view(Oid view, const Sql& query) {
    run_as_extension(view_statement("CREATE OR REPLACE", pg::name_of(view), view, query));
}

// A view can't lose a column or change one's type, so a new view takes over its name, grants and dependents.
void replace_view(ObjectId object, StringView role, Oid old_view, const Sql& query, const String& comment) {
    const QualifiedName name = pg::name_of(old_view);
    const Vector<Dependent> dependents = dependents_of(old_view);
    run_as_extension(sql("ALTER VIEW {view} RENAME TO {aside}",
                         {{"view", name}, {"aside", Identifier{generated_name("", name.name, " (before)")}}}));
    catalog::remove_relation(object, old_view);
    const Oid view = create_relation(object, role, pg::owner_of(old_view), name,
                                     view_statement("CREATE", name, old_view, query), comment);
    require_columns_kept(dependents, old_view, view);
    copy_grants(old_view, view);
    copy_column_comments(old_view, view);
    rebind(dependents);
    drop_relations({{old_view, object, role}}, false);
}

} // namespace

Generating::Generating(Oid role) : RunAs(role) {
    pg::start_generating();
    settings().set("client_min_messages", "warning");
    settings().set("default_table_access_method", "heap");
    settings().set("default_tablespace", "");
    settings().pin_formats();
}

Sql grantee_name(Oid role) {
    return role == ACL_ID_PUBLIC ? Sql("PUBLIC") : Sql(Identifier{pg::role_name(role)});
}

void require_schema(const String& name) {
    const Oid schema = get_namespace_oid(name.c_str(), true);
    if (schema == InvalidOid) {
        const Generating caller(GetUserId());
        pg::execute(Sql("CREATE SCHEMA ") + Identifier{name});
    } else if (isAnyTempNamespace(schema) || !pg::compat::may_create_in_schema(schema, GetUserId())) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, text("permission denied to create objects in schema {}", name));
    }
}

void require_free_name(const QualifiedName& name, const String& hint) {
    const Oid schema = get_namespace_oid(name.schema.c_str(), true);
    const Oid type =
        GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name.name.c_str()), ObjectIdGetDatum(schema));
    // The server moves an array type out of the way by itself.
    if (pg::find_relation(name) != InvalidOid || (type != InvalidOid && get_element_type(type) == InvalidOid)) {
        pg::fail(ERRCODE_DUPLICATE_TABLE, text("the name {} is already taken", name.display()), {.hint = hint});
    }
}

void run_as_extension(const Sql& statement) {
    const Generating extension(catalog::owner());
    const pg::TrustedCodeOnly guard;
    pg::execute(statement);
}

void run_as_owner(Oid relation, const Sql& statement) {
    const Generating owner(pg::owner_of(relation));
    pg::with_path_if_needed(get_rel_namespace(relation), [&] { pg::execute(statement); });
}

Sql kind_and_name(Oid relation) {
    switch (get_rel_relkind(relation)) {
    case RELKIND_VIEW:
        return Sql("VIEW ") + pg::name_of(relation);
    case RELKIND_FOREIGN_TABLE:
        return Sql("FOREIGN TABLE ") + pg::name_of(relation);
    case RELKIND_COMPOSITE_TYPE:
        return Sql("TYPE ") + pg::name_of(relation);
    default:
        return Sql("TABLE ") + pg::name_of(relation);
    }
}

Oid create_relation(ObjectId object, StringView role, Oid owner, const QualifiedName& name, const Sql& statement,
                    const String& comment) {
    run_as_extension(statement);
    const Oid relation = pg::find_relation(name);
    watch_truncation(relation);
    if (owner != catalog::owner()) {
        set_owner(relation, owner);
        revoke_default_grants(relation);
    }
    if (get_rel_relkind(relation) == RELKIND_COMPOSITE_TYPE) {
        CreateComments(get_rel_type_id(relation), TypeRelationId, 0, comment.c_str());
    } else {
        CreateComments(relation, RelationRelationId, 0, comment.c_str());
    }
    catalog::add_relation(object, role, relation);
    return relation;
}

void define_view(ObjectId object, StringView role, Oid owner, const QualifiedName& name, const Sql& query,
                 const String& comment) {
    const Oid view = catalog::find_relation(object, role);
    if (view == InvalidOid) {
        create_relation(object, role, owner, name,
                        sql("CREATE VIEW {view} AS {query}", {{"view", name}, {"query", query}}), comment);
        return;
    }
    ErrorData* refusal = pg::attempt([&] { redefine_view(view, query); });
    if (refusal != nullptr && refusal->sqlerrcode != ERRCODE_INVALID_TABLE_DEFINITION) {
        ReThrowError(refusal);
    }
    if (refusal != nullptr) {
        replace_view(object, role, view, query, comment);
    }
}

Sql stub_query(Oid relation) {
    const auto null_column = [](const pg::Column& column) {
        return sql("NULL::{type} AS {name}", {{"type", column.type.declaration()}, {"name", Identifier{column.name}}});
    };
    // The call lets function_returning() know a function that has this body.
    const Sql never = get_rel_relkind(relation) == RELKIND_COMPOSITE_TYPE
                          ? Sql("false AND cdc.require_history(0, NULL)")
                          : Sql("false");
    return sql("SELECT {columns} WHERE {never}",
               {{"columns", join_each(pg::columns_of(relation), null_column)}, {"never", never}});
}

void stub_view(Oid view) {
    redefine_view(view, stub_query(view));
}

void drop_relations(const Vector<catalog::RelationUse>& relations, bool cascade) {
    ObjectAddresses* doomed = new_object_addresses();
    const auto add = [doomed](Oid catalog_table, Oid id) {
        const ObjectAddress address{catalog_table, id, 0};
        add_exact_object_address(&address, doomed);
    };
    for (const catalog::RelationUse& use : relations) {
        catalog::remove_relation(use.object, use.relation);
        if (get_rel_relkind(use.relation) == RELKIND_COMPOSITE_TYPE) {
            add(TypeRelationId, get_rel_type_id(use.relation));
            if (const Oid function = function_returning(use.relation); function != InvalidOid) {
                add(ProcedureRelationId, function);
            }
        } else if (pg::relation_exists(use.relation)) {
            add(RelationRelationId, use.relation);
        }
    }
    ErrorData* error = pg::attempt(
        [&] { performMultipleDeletions(doomed, cascade ? DROP_CASCADE : DROP_RESTRICT, PERFORM_DELETION_INTERNAL); });
    if (error != nullptr && error->sqlerrcode == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST) {
        pg::fail(error->sqlerrcode, "cannot drop generated objects because other objects depend on them",
                 {.detail = error->detail == nullptr ? error->message : error->detail,
                  .hint = "Drop those first, or use cdc_drop with cascade => true."});
    }
    if (error != nullptr) {
        ReThrowError(error);
    }
    free_object_addresses(doomed);
    CommandCounterIncrement();
}

// Only a generated function both returns the type and calls one of the extension's functions listed here.
Oid function_returning(Oid composite_type) {
    const Vector<pg::Row> rows = catalog::query(R"(
        SELECT p.oid FROM pg_depend d JOIN pg_proc p ON p.oid = d.objid
        WHERE d.refclassid = 'pg_type'::regclass AND d.refobjid = $1 AND d.classid = 'pg_proc'::regclass
          AND p.prorettype = $1 AND EXISTS (
            SELECT FROM pg_depend c WHERE (c.classid, c.objid, c.refclassid) = (d.classid, p.oid, d.classid)
               AND c.refobjid = ANY ('{cdc.require_history, cdc.require_range, cdc.file_rows}'::regproc[]::oid[]
                                     || to_regproc('cdc.computed_rows')::oid))
        ORDER BY p.oid LIMIT 1)",
                                                {pg::Reference{get_rel_type_id(composite_type)}});
    return rows.empty() ? InvalidOid : rows.front().get<Oid>(0);
}

void define_function(Oid result_type, const QualifiedName& name, const Sql& arguments, const Sql& attributes,
                     const Sql& query, const String& comment) {
    const Oid existing = function_returning(result_type);
    const QualifiedName current =
        existing == InvalidOid
            ? name
            : QualifiedName{get_namespace_name(get_func_namespace(existing)), get_func_name(existing)};
    run_as_extension(sql("CREATE {replace} FUNCTION {name}({arguments}) RETURNS SETOF {type} LANGUAGE sql {attributes} "
                         "BEGIN ATOMIC {query}; END",
                         {{"replace", existing == InvalidOid ? Sql() : Sql("OR REPLACE")},
                          {"name", current},
                          {"arguments", arguments},
                          {"type", pg::name_of(result_type)},
                          {"attributes", attributes},
                          {"query", query}}));
    if (existing == InvalidOid) {
        const Vector<pg::Row> made = catalog::query(R"(
            SELECT objid FROM pg_depend
            WHERE refclassid = 'pg_type'::regclass AND refobjid = $1 AND classid = 'pg_proc'::regclass ORDER BY objid DESC)",
                                                    {pg::Reference{get_rel_type_id(result_type)}});
        const Oid function = made.front().get<Oid>(0);
        CreateComments(function, ProcedureRelationId, 0, (String("pg_cdc: ") + comment).c_str());
        set_function_owner(function, pg::owner_of(result_type));
    }
}

void set_owner(Oid relation, Oid owner) {
    run_as_extension(sql("ALTER {relation} OWNER TO {owner}",
                         {{"relation", kind_and_name(relation)}, {"owner", Identifier{pg::role_name(owner)}}}));
}

void set_function_owner(Oid function, Oid owner) {
    run_as_extension(sql("ALTER FUNCTION {function} OWNER TO {owner}",
                         {{"function", Sql::trusted(format_procedure_qualified(function))},
                          {"owner", Identifier{pg::role_name(owner)}}}));
}

} // namespace cdc::generated
