#include "apply/type_changes.hpp"

#include "apply/dropped_objects.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "store/follow.hpp"

extern "C" {
#include "catalog/objectaddress.h"
#include "nodes/makefuncs.h"
}

namespace cdc::apply {
namespace {

// A stored column whose type or collation, in the store or in the source, depends on some object.
struct Use {
    ObjectId instance;
    int ordinal;
    bool in_store;
    bool in_source;
};

// Only for the object's owner, since the command has yet to check that.
Vector<Use> uses_of(ObjectType kind, Node* name) {
    Relation unused = nullptr;
    const ObjectAddress object = get_object_address(kind, name, &unused, AccessShareLock, false);
    check_object_ownership(GetUserId(), kind, object, name, nullptr);
    const Vector<pg::Row> rows = catalog::query(
        R"(
        WITH RECURSIVE reached(classid, objid) AS (
            SELECT $1::oid, $2::oid
            UNION
            SELECT d.classid, d.objid FROM pg_depend d JOIN reached r ON (d.refclassid, d.refobjid) = (r.classid, r.objid)
            WHERE d.classid IN ('pg_type'::regclass, 'pg_collation'::regclass))
        SELECT c.object_id, c.ordinal, bool_or(r.role = $3), bool_or(r.role = $4)
        FROM cdc.relations r JOIN cdc.columns c USING (object_id)
        JOIN pg_attribute a ON a.attrelid = r.relation AND a.attname = c.name
        WHERE r.role IN ($3, $4)
          AND (a.atttypid IN (SELECT objid FROM reached WHERE classid = 'pg_type'::regclass)
               OR a.attcollation IN (SELECT objid FROM reached WHERE classid = 'pg_collation'::regclass))
        GROUP BY 1, 2 ORDER BY 1, 2)",
        {pg::Reference{object.classId}, pg::Reference{object.objectId}, catalog::role::changes, catalog::role::source});
    Vector<Use> uses;
    for (const pg::Row& row : rows) {
        uses.push_back({row.get<int32>(0), row.get<int32>(1), row.get<bool>(2), row.get<bool>(3)});
    }
    return uses;
}

// Where this fails, the command itself says what is wrong with it or what is in its way.
void release(ObjectType kind, Node* name, bool also_in_source) {
    ErrorData* error = pg::attempt([&] {
        for (const Use& use : uses_of(kind, name)) {
            if (use.in_store && (also_in_source || !use.in_source)) {
                store::release_column_type(use.instance, use.ordinal);
                recheck_dependents(use.instance);
            }
        }
    });
    if (error != nullptr && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE) {
        ReThrowError(error);
    }
}

// ADD CONSTRAINT, SET NOT NULL and VALIDATE CONSTRAINT check every stored value.
bool checks_values(const AlterDomainStmt& change) {
    return change.subtype == 'C' ? !reinterpret_cast<Constraint*>(change.def)->skip_validation
                                 : change.subtype == 'O' || change.subtype == 'V';
}

Node* domain_of(const AlterDomainStmt& change) {
    return reinterpret_cast<Node*>(makeTypeNameFromNameList(change.typeName));
}

// Before a DROP of types or collations, or of the schemas or extensions that hold them.
void before_type_drop(const DropStmt& drop) {
    for (int i = 0; i < list_length(drop.objects); ++i) {
        release(drop.removeType, static_cast<Node*>(list_nth(drop.objects, i)), drop.behavior == DROP_CASCADE);
    }
}

// Old values need not meet a domain's new constraint. Afterwards the columns return to it, as if they were retyped.
void before_domain_change(const AlterDomainStmt& change) {
    if (checks_values(change)) {
        release(OBJECT_DOMAIN, domain_of(change), true);
    }
}

bool after_domain_change(const AlterDomainStmt& change) {
    bool followed = false;
    for (const Use& use : checks_values(change) ? uses_of(OBJECT_DOMAIN, domain_of(change)) : Vector<Use>()) {
        if (store::is_followed(catalog::get_instance(use.instance)) && store::follow_columns(use.instance)) {
            store::log_ddl(use.instance);
            followed = true;
        }
    }
    return followed;
}

} // namespace

void before_type_command(Node* statement) {
    constexpr std::array holds_types{OBJECT_TYPE, OBJECT_DOMAIN, OBJECT_COLLATION, OBJECT_SCHEMA, OBJECT_EXTENSION};
    if (IsA(statement, AlterDomainStmt)) {
        before_domain_change(*reinterpret_cast<AlterDomainStmt*>(statement));
    } else if (const auto* drop = reinterpret_cast<DropStmt*>(statement);
               IsA(statement, DropStmt) && contains(holds_types, drop->removeType)) {
        before_type_drop(*drop);
    }
}

bool after_type_command(Node* statement) {
    return IsA(statement, AlterDomainStmt) && after_domain_change(*reinterpret_cast<AlterDomainStmt*>(statement));
}

} // namespace cdc::apply
