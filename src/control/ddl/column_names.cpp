#include "control/ddl/column_names.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/sink_marks.hpp"
#include "control/ddl/displaced.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "generated/ddl_locks.hpp"
#include "model/base/model.hpp"
#include "pg/alter_table.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/following.hpp"
#include "store/schema/tables.hpp"

namespace cdc::control {
namespace {

void rename_in_models(ObjectId id, const RenameStmt& rename) {
    for (const ObjectId dependent : catalog::dependents_besides_sinks(id)) {
        generated::lock_object_for_ddl(dependent);
        if (const catalog::Object object = catalog::get_object(dependent);
            object.is_model() && !object.is_transform()) {
            model::rename_source_column(object, id, rename.subname, rename.newname);
        }
    }
}

// Erasing finds a displaced instance's columns by name. One that has the new name is gone from the table, and gives
// way.
void rename_in_displaced(ObjectId id, const RenameStmt& rename) {
    const catalog::Instance copy = catalog::get_instance(id);
    const catalog::StoredColumn* column = copy.find_column(rename.subname);
    if (column == nullptr) {
        return;
    }
    if (store::follow_dropped_column(id, rename.newname, store::KeyColumns::may_go)) {
        recheck_dependents(id);
    }
    store::change_columns(id, store::Views::keep, [&](catalog::Instance& instance) {
        store::rename_column(instance, column->ordinal - 1, rename.newname);
    });
    rename_in_models(id, rename);
}

void follow_rename(ObjectId id, const RenameStmt& rename) {
    const bool was_captured = catalog::get_instance(id).find_column(rename.subname) != nullptr;
    if (!store::follow_renamed_column(id, rename.subname, rename.newname)) {
        if (was_captured) {
            recheck_dependents(id);
        }
        return;
    }
    rename_in_models(id, rename);
    for (const catalog::Object& copy : displaced_by(id)) {
        rename_in_displaced(copy.id, rename);
    }
}

const RenameStmt* as_column_rename(Node* statement) {
    const auto* rename = reinterpret_cast<RenameStmt*>(statement);
    return IsA(statement, RenameStmt) && (rename->renameType == OBJECT_COLUMN || rename->renameType == OBJECT_ATTRIBUTE)
               ? rename
               : nullptr;
}

// A disabled instance may still store a column that the source has dropped. Another column now takes its name.
void give_up_name(ObjectId id, const String& name) {
    const catalog::Instance instance = catalog::get_instance(id);
    if (const catalog::StoredColumn* column = instance.find_column(name);
        column != nullptr && column->key_position == 0) {
        store::follow_dropped_column(id, name);
        recheck_dependents(id);
    }
}

// ADD COLUMN IF NOT EXISTS has done nothing if the column's catalog row is older than this transaction.
bool has_added(Oid table, const AlterTableCmd& command) {
    if (!command.missing_ok) {
        return true;
    }
    HeapTuple attribute = SearchSysCacheAttName(table, castNode(ColumnDef, command.def)->colname);
    if (attribute == nullptr) {
        return false;
    }
    const bool is_new = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(attribute->t_data));
    ReleaseSysCache(attribute);
    return is_new;
}

} // namespace

void follow_column_rename(ObjectId instance, Node* statement) {
    if (const RenameStmt* rename = as_column_rename(statement)) {
        follow_rename(instance, *rename);
    }
}

// Exclusions and policies find their columns by name, so a disabled instance follows what a name stands for. Its key
// never stands in the way of a command.
void follow_names(const catalog::Instance& disabled, Node* statement) {
    if (const RenameStmt* rename = as_column_rename(statement)) {
        const Strings key = disabled.key_names();
        give_up_name(disabled.id, rename->newname);
        if (!contains(key, rename->newname) &&
            !(contains(key, rename->subname) && contains(disabled.excluded_columns, rename->newname))) {
            follow_rename(disabled.id, *rename);
        }
    }
    for (const AlterTableCmd* command : pg::actions_of(statement, {AT_AddColumn})) {
        if (has_added(disabled.source, *command)) {
            give_up_name(disabled.id, castNode(ColumnDef, command->def)->colname);
        }
    }
}

} // namespace cdc::control
