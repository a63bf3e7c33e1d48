#include "control/ddl/shipped_tables.hpp"

#include "catalog/sink_marks.hpp"
#include "generated/ddl_locks.hpp"
#include "generated/row_marks.hpp"
#include "pg/compat.hpp"
#include "catalog/instance.hpp"
#include "store/schema/shipped_past.hpp"
#include "pg/alter_table.hpp"

namespace cdc::control {
namespace {

using Action = catalog::SinkMark::Action;

bool has_command(Node* statement, bool (*is_wanted)(const AlterTableCmd&)) {
    return std::ranges::any_of(pg::actions_of(statement), [&](const AlterTableCmd* each) { return is_wanted(*each); });
}

bool adds_primary_key(const AlterTableCmd& command) {
    return command.subtype == AT_AddConstraint && castNode(Constraint, command.def)->contype == CONSTR_PRIMARY;
}

// A sink's marks name rows by their primary key, so a change of that key counts too.
bool may_change_values_or_key(const AlterTableCmd& command) {
    return contains(std::array{AT_AddColumn, AT_DropColumn, AT_AlterColumnType, AT_DropConstraint}, command.subtype) ||
           adds_primary_key(command) || pg::compat::sets_expression(command);
}

bool enables_triggers(const AlterTableCmd& command) {
    return contains(std::array{AT_EnableTrig, AT_EnableAlwaysTrig, AT_EnableTrigAll, AT_EnableTrigUser},
                    command.subtype);
}

} // namespace

void follow_shipped_table(ObjectId model, Oid table, Node* statement) {
    if (catalog::sinks_of(model).empty()) {
        return;
    }
    const bool is_marking = generated::marks_rows(table);
    if (!is_marking || has_command(statement, may_change_values_or_key) ||
        (IsA(statement, RenameStmt) && castNode(RenameStmt, statement)->renameType == OBJECT_COLUMN)) {
        generated::note_rewrite(table);
    }
    // ENABLE TRIGGER ALL, as pg_restore --disable-triggers has it, would leave out the writes of a replica.
    if (!is_marking && has_command(statement, enables_triggers)) {
        generated::start_marking_rows(table);
    }
}

void ship_again(const TypeUses& uses, const AlterEnumStmt* renaming) {
    for (const auto& [id, indexes] : uses.stores) {
        if (!catalog::sinks_of(id).empty()) {
            generated::lock_object_for_ddl(id);
            const catalog::Instance store = catalog::get_instance(id);
            const bool is_key = std::ranges::any_of(indexes, [&](int i) { return store.columns[i].key_position > 0; });
            for (const int i : indexes) {
                const catalog::StoredColumn& column = store.columns[i];
                if (column.key_position > 0 && renaming != nullptr && type_is_enum(column.type.base().type)) {
                    store::relabel_in_targets(id, column.ordinal, renaming->oldVal, renaming->newVal);
                } else if (column.key_position > 0) {
                    store::note_former_keys(id);
                }
            }
            catalog::ship_again(id, is_key ? Action::replace : Action::copy);
        }
    }
    for (const auto& [id, tables] : uses.models) {
        for (const auto& [table, columns] : tables) {
            generated::note_rewrite(table);
        }
    }
}

} // namespace cdc::control
