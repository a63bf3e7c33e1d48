#include "store/views/grants.hpp"

#include "catalog/dependencies.hpp"
#include "pg/error.hpp"
#include "generated/generate.hpp"
#include "pg/rights.hpp"
#include "store/views/objects.hpp"

extern "C" {
#include "utils/regproc.h"
}

namespace cdc::store {
namespace {

// The default task's schema is open to all. Another is its owner's to open.
void open_schema(Oid schema, const String& role) {
    const pg::Row state = catalog::query("SELECT has_schema_privilege($2::name, oid, 'USAGE'), nspowner, nspname::text "
                                         "FROM pg_namespace WHERE oid = $1",
                                         {pg::Reference{schema}, role})
                              .front();
    if (state.get<bool>(0)) {
        return;
    }
    const Sql grant = sql("GRANT USAGE ON SCHEMA {schema} TO {role}",
                          {{"schema", Identifier{state.get<String>(2)}}, {"role", Identifier{role}}});
    if (pg::acts_for(state.get<Oid>(1))) {
        generated::run_as_extension(grant);
    } else {
        pg::report(WARNING, ERRCODE_WARNING_PRIVILEGE_NOT_GRANTED,
                   text("role \"{}\" cannot use schema {}, which holds the views", role, state.get<String>(2)),
                   {.hint = text("Have its owner run {}.", grant.text())});
    }
}

void set_right_to_execute(ObjectId instance, const String& role, bool may_execute) {
    for (const catalog::RelationUse& use : catalog::relations_of(instance)) {
        const bool is_type = use.is_generated() && get_rel_relkind(use.relation) == RELKIND_COMPOSITE_TYPE;
        if (const Oid function = is_type ? generated::function_returning(use.relation) : InvalidOid;
            function != InvalidOid) {
            generated::run_as_extension(
                sql(may_execute ? "GRANT EXECUTE ON FUNCTION {function} TO {role}"
                                : "REVOKE EXECUTE ON FUNCTION {function} FROM {role}",
                    {{"function", Sql::trusted(format_procedure_qualified(function))}, {"role", Identifier{role}}}));
        }
    }
}

} // namespace

void set_reader(ObjectId instance, const String& role, bool may_read) {
    const bool is_of_transform = catalog::transform_of(instance) != 0; // its source stands for a current view
    for (const catalog::RelationUse& use : catalog::relations_of(instance)) {
        if (use.is_generated() ? get_rel_relkind(use.relation) == RELKIND_VIEW : is_of_transform) {
            generated::run_as_extension(
                sql(may_read ? "GRANT SELECT ON {view} TO {role}" : "REVOKE SELECT ON {view} FROM {role}",
                    {{"view", pg::name_of(use.relation)}, {"role", Identifier{role}}}));
        }
    }
    // PUBLIC keeps the right that it has by default, on which other readers rely. A function gives nothing without its
    // view.
    if (may_read || role != "public") {
        set_right_to_execute(instance, role, may_read);
    }
    if (const Oid view = catalog::find_relation(instance, role::current_view); may_read && view != InvalidOid) {
        open_schema(get_rel_namespace(view), role);
    }
}

void grant_functions(ObjectId instance, const String& role) {
    const Oid id = get_role_oid(role.c_str(), true);
    if (role == "public" || (id != InvalidOid && may_read(instance, id))) {
        set_right_to_execute(instance, role, true);
    }
}

bool may_read(ObjectId object, Oid role) {
    const auto is_readable = [role](const catalog::RelationUse& use) {
        return use.is_generated() && pg::may_select(use.relation, role);
    };
    if (std::ranges::any_of(catalog::relations_of(object), is_readable)) {
        return true;
    }
    if (const ObjectId store = catalog::store_of(object); store != 0) {
        return may_read(store, role);
    }
    const std::optional<catalog::Object> sink = catalog::find_object(object);
    return sink && sink->kind == catalog::kind::sink && has_privs_of_role(role, sink->declared_owner);
}

void require_readable(ObjectId object) {
    if (!may_read(object)) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 text("permission denied for {}", catalog::get_object(object).display()));
    }
}

} // namespace cdc::store
