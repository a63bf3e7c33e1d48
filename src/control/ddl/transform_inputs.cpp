#include "control/ddl/transform_inputs.hpp"

#include "transform/query/following.hpp"

extern "C" {
#include "catalog/pg_proc.h"
#include "commands/extension.h"
}

namespace cdc::control {
namespace {

// The name by which a command has found a type or a function, without its schema.
String name_given(Node* object) {
    const List* names =
        IsA(object, ObjectWithArgs) ? castNode(ObjectWithArgs, object)->objname : castNode(List, object);
    return static_cast<::String*>(llast(names))->sval;
}

bool follow_name(Node* statement, const String& schema) {
    if (IsA(statement, RenameStmt)) {
        const RenameStmt* rename = castNode(RenameStmt, statement);
        return rename->renameType != OBJECT_DOMCONSTRAINT && rename->object != nullptr &&
               transform::follow_new_name({schema, name_given(rename->object)}, {schema, rename->newname});
    }
    return IsA(statement, AlterObjectSchemaStmt) &&
           transform::follow_new_name({{}, name_given(castNode(AlterObjectSchemaStmt, statement)->object)},
                                      {schema, {}});
}

} // namespace

// The catalog is half made while pg_cdc's own script runs.
bool follow_in_transforms(Node* statement) {
    if (creating_extension && CurrentExtensionObject == get_extension_oid("pg_cdc", true)) {
        return false;
    }
    const bool defines = IsA(statement, ViewStmt) || IsA(statement, CreateSchemaStmt) || IsA(statement, RuleStmt) ||
                         IsA(statement, CreateFunctionStmt) || IsA(statement, DefineStmt);
    if (!defines && !IsA(statement, RenameStmt) && !IsA(statement, AlterObjectSchemaStmt)) {
        return false;
    }
    if (IsA(statement, RenameStmt) && castNode(RenameStmt, statement)->renameType == OBJECT_SCHEMA) {
        const RenameStmt* rename = castNode(RenameStmt, statement);
        return transform::follow_new_name({rename->subname, {}}, {rename->newname, {}});
    }
    bool has_work = false;
    for (const pg::Row& command : catalog::query(R"(
            SELECT DISTINCT c.classid, coalesce(r.ev_class, c.objid), c.schema_name, r.oid IS NOT NULL
            FROM pg_event_trigger_ddl_commands() c
            LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (c.classid, c.objid) AND r.rulename = '_RETURN')")) {
        const Oid catalog = command.get<Oid>(0);
        const Oid object = command.get<Oid>(1);
        if ((catalog == RelationRelationId || command.get<bool>(3)) && get_rel_relkind(object) == RELKIND_VIEW) {
            has_work |= transform::follow_view(object, defines);
        } else if (catalog == ProcedureRelationId && defines) {
            has_work |= transform::follow_function(object);
        } else if (catalog == ProcedureRelationId || catalog == TypeRelationId) {
            has_work |= follow_name(statement, command.get<String>(2));
        }
    }
    return has_work;
}

} // namespace cdc::control
