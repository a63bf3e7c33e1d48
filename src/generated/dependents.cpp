#include "generated/dependents.hpp"

#include "pg/error.hpp"
#include "generated/generate.hpp"

extern "C" {
#include "commands/comment.h"
#include "commands/view.h"
#include "parser/analyze.h"
#include "parser/parser.h"
}

namespace cdc::generated {
namespace {

Query* analyze_view(const Dependent& view) {
    const List* statements = raw_parser(view.definition.c_str(), RAW_PARSE_DEFAULT);
    return parse_analyze_fixedparams(static_cast<RawStmt*>(linitial(statements)), view.definition.c_str(), nullptr, 0,
                                     nullptr);
}

void rebind_view(const Dependent& view) {
    LockRelationOid(view.id, AccessExclusiveLock);
    StoreViewQuery(view.id, analyze_view(view), true);
    CommandCounterIncrement();
}

// A query without rows that has the columns which a view's definition now gives. The owner may have written that
// definition, so only the owner reads it.
Sql stub_for(const Dependent& view) {
    const Generating owner(view.owner);
    owner.settings().set("standard_conforming_strings", "on");
    const auto null_column = [](const pg::Column& column) {
        return sql("NULL::{type} AS {name}", {{"type", column.type.declaration()}, {"name", Identifier{column.name}}});
    };
    return sql(
        "SELECT {columns} WHERE false",
        {{"columns", join_each(pg::columns_of(ExecCleanTypeFromTL(analyze_view(view)->targetList)), null_column)}});
}

Dependent as_dependent(Oid view) {
    const Generating formats(catalog::owner());
    formats.settings().set("standard_conforming_strings", "on");
    const pg::Row row = catalog::query("SELECT pg_describe_object('pg_class'::regclass, $1, 0), pg_get_viewdef($1)",
                                       {pg::Reference{view}})
                            .front();
    return {view, true, pg::owner_of(view), row.get<String>(0), Sql::trusted(row.get<String>(1)), {}};
}

[[noreturn]] void refuse(const char* action, const String& column, const Dependent& dependent, const String& source) {
    pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             text("cannot {} column \"{}\" because {} uses it", action, column, dependent.description),
             {.detail = text("It reads the column from {}.", source),
              .hint = text("Change or drop {} first.", dependent.description)});
}

} // namespace

Vector<Dependent> dependents_of(Oid view) {
    const Generating formats(catalog::owner());
    formats.settings().set("standard_conforming_strings", "on");
    const Vector<pg::Row> rows = catalog::query(R"(
        WITH used AS (
            SELECT d.classid, d.objid, array_remove(array_agg(a.attname::text), NULL) AS columns
            FROM pg_depend d LEFT JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
            WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = $1
            GROUP BY d.classid, d.objid)
        SELECT c.oid, true, c.relowner, pg_describe_object('pg_class'::regclass, c.oid, 0), pg_get_viewdef(c.oid), columns
        FROM used JOIN pg_rewrite r ON r.oid = objid JOIN pg_class c ON c.oid = r.ev_class
        WHERE classid = 'pg_rewrite'::regclass AND r.ev_type = '1' AND c.oid <> $1
        UNION ALL
        SELECT r.oid, false, c.relowner, pg_describe_object(classid, r.oid, 0),
               regexp_replace(pg_get_ruledef(r.oid), '^CREATE', 'CREATE OR REPLACE'), columns
        FROM used JOIN pg_rewrite r ON r.oid = objid JOIN pg_class c ON c.oid = r.ev_class
        WHERE classid = 'pg_rewrite'::regclass AND r.ev_type <> '1' AND c.oid <> $1
        UNION ALL
        SELECT p.oid, false, c.relowner, pg_describe_object(classid, p.oid, 0),
               format('ALTER POLICY %I ON %s %s %s', polname, c.oid::regclass, 'USING (' || pg_get_expr(polqual, c.oid) || ')',
                      'WITH CHECK (' || pg_get_expr(polwithcheck, c.oid) || ')'), columns
        FROM used JOIN pg_policy p ON p.oid = objid JOIN pg_class c ON c.oid = p.polrelid
        WHERE classid = 'pg_policy'::regclass
        UNION ALL
        SELECT p.oid, false, p.proowner, pg_describe_object(classid, p.oid, 0), pg_get_functiondef(p.oid), columns
        FROM used JOIN pg_proc p ON p.oid = objid
        WHERE classid = 'pg_proc'::regclass)",
                                                {pg::Reference{view}});
    Vector<Dependent> dependents;
    for (const pg::Row& row : rows) {
        dependents.push_back({row.get<Oid>(0), row.get<bool>(1), row.get<Oid>(2), row.get<String>(3),
                              Sql::trusted(row.get<String>(4)), row.get<Strings>(5)});
    }
    return dependents;
}

void require_columns_kept(const Vector<Dependent>& dependents, Oid old_view, Oid new_view) {
    const Vector<pg::Column> before = pg::columns_of(old_view);
    const Vector<pg::Column> after = pg::columns_of(new_view);
    for (const Dependent& dependent : dependents) {
        for (const String& name : dependent.columns) {
            const pg::Column* column = pg::find_column(after, name);
            if (column == nullptr || column->type != pg::find_column(before, name)->type) {
                refuse(column == nullptr ? "drop" : "retype", name, dependent, pg::display_name(new_view));
            }
        }
    }
}

void require_column_unused(Oid composite_type, const String& column, const char* action) {
    for (const Dependent& dependent : dependents_of(composite_type)) {
        if (contains(dependent.columns, column)) {
            refuse(action, column, dependent, text("a function that returns {}", pg::display_name(composite_type)));
        }
    }
}

void rebind(const Vector<Dependent>& dependents) {
    for (const Dependent& dependent : dependents) {
        const Generating owner(dependent.owner);
        owner.settings().set("standard_conforming_strings", "on");
        ErrorData* error = pg::attempt([&] {
            if (dependent.is_view) {
                rebind_view(dependent);
            } else {
                pg::execute(dependent.definition);
            }
        });
        if (error != nullptr &&
            ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION) {
            pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                     text("{} cannot follow the change of columns", dependent.description),
                     {.detail = error->message, .hint = text("Change or drop {} first.", dependent.description)});
        }
        if (error != nullptr) {
            ReThrowError(error);
        }
    }
}

void retype_under_views(ObjectId object, FunctionRef<void()> retype,
                        FunctionRef<std::optional<Sql>(const String& role)> new_query) {
    Vector<std::pair<String, Dependent>> views;
    for (const catalog::RelationUse& use : catalog::relations_of(object)) {
        if (use.is_generated() && get_rel_relkind(use.relation) == RELKIND_VIEW) {
            views.emplace_back(use.role, as_dependent(use.relation));
            stub_view(use.relation);
        }
    }
    retype();
    for (auto& [role, view] : views) {
        view.definition = new_query(role).value_or(view.definition);
        const char* comment = GetComment(view.id, RelationRelationId, 0);
        define_view(object, role, view.owner, pg::name_of(view.id), stub_for(view), comment == nullptr ? "" : comment);
        view.id = catalog::find_relation(object, role);
        rebind({view});
    }
}

void copy_grants(Oid old_view, Oid new_view) {
    const Vector<pg::Row> grants = catalog::query(R"(
        SELECT g.grantee, g.privilege_type, g.is_grantable, NULL::text
        FROM pg_class c, aclexplode(c.relacl) g WHERE c.oid = $1 AND g.grantee <> c.relowner
        UNION ALL
        SELECT g.grantee, g.privilege_type, g.is_grantable, a.attname::text
        FROM pg_attribute a JOIN pg_attribute kept ON kept.attrelid = $2 AND kept.attname = a.attname, aclexplode(a.attacl) g
        WHERE a.attrelid = $1)",
                                                  {pg::Reference{old_view}, pg::Reference{new_view}});
    for (const pg::Row& grant : grants) {
        run_as_extension(sql("GRANT {privilege} {column} ON {view} TO {grantee} {option}",
                             {{"privilege", Sql::trusted(grant.get<String>(1))},
                              {"column", grant.is_null(3) ? Sql() : Sql("(") + Identifier{grant.get<String>(3)} + ")"},
                              {"view", pg::name_of(new_view)},
                              {"grantee", grantee_name(grant.get<Oid>(0))},
                              {"option", grant.get<bool>(2) ? Sql("WITH GRANT OPTION") : Sql()}}));
    }
}

} // namespace cdc::generated
