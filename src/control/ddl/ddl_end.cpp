#include "control/ddl/ddl_end.hpp"

#include "capture/route.hpp"
#include "capture/transaction.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "control/ddl/column_names.hpp"
#include "control/ddl/ddl_notes.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "control/ddl/shipped_tables.hpp"
#include "control/ddl/transform_inputs.hpp"
#include "control/ddl/type_changes.hpp"
#include "control/ddl/type_uses.hpp"
#include "control/upgrade/restore_end.hpp"
#include "model/engine/internal_tables.hpp"
#include "pg/alter_table.hpp"
#include "pg/compat.hpp"
#include "pg/storage.hpp"
#include "sink/declare/declare.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/following.hpp"
#include "store/schema/tables.hpp"
#include "store/schema/triggers.hpp"
#include "store/views/row_security.hpp"
#include "transform/declare/table.hpp"

extern "C" {
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
#include "tcop/utility.h"
}

namespace cdc::control {
namespace {

// Whether a command gives a column other values than a cast of its own would, which the store makes alike. A rewrite
// also clears the note of the default that an added column has in the older rows.
bool computes_values(const AlterTableCmd& command) {
    if (command.subtype != AT_AlterColumnType) {
        return command.subtype == AT_AddColumn || pg::compat::sets_expression(command);
    }
    return pg::computes_new_values(command, PG_INT32_MAX);
}

// The tables that a command has touched, by their instance: its source, or only some of its partitions.
using Touched = Map<ObjectId, Set<Oid>>;

void add_source(Oid relation, Touched& touched) {
    if (const ObjectId id = catalog::find_user(relation, catalog::role::source); id != 0) {
        touched[id].insert(relation);
    }
}

// A command reaches the table that it names, the tables below that, and its parents; or the tables of a type.
void add_instances_near(Oid relation, Touched& touched) {
    if (get_rel_relkind(relation) == RELKIND_COMPOSITE_TYPE) {
        for (const Oid table : tables_of_type(relation)) {
            add_instances_near(table, touched);
        }
        return;
    }
    touched[capture::instance_of(relation)].insert(relation);
    for (const Oid member : pg::tree_of(relation, NoLock)) {
        add_source(member, touched);
    }
    if (has_superclass(relation) && !get_rel_relispartition(relation)) {
        for (const pg::Row& parent :
             catalog::query("SELECT inhparent FROM pg_inherits WHERE inhrelid = $1", {pg::Reference{relation}})) {
            add_source(parent.get<Oid>(0), touched);
        }
    }
}

// DDL that would leave a store unable to take writes, or a model's table unable to serve, is refused.
void check_generated(Oid relation) {
    for (const catalog::RelationUse& use : catalog::uses_of(relation)) {
        if (const auto instance = use.is_generated() ? store::followed_instance(use.object) : std::nullopt) {
            store::check_tables(*instance);
        } else if (use.is_generated() && get_rel_relkind(relation) == RELKIND_RELATION &&
                   catalog::get_object(use.object).is_model()) {
            pg::require_local_heap(relation);
        } else if (use.is_generated() && catalog::transform_of(use.object) != 0) {
            store::check_tables(catalog::get_instance(use.object));
        }
    }
}

// A store may have been made a partition or a child of the table that a command names.
void check_generated_below(Oid relation) {
    const Vector<Oid> tree = pg::tree_of(relation, NoLock);
    std::for_each(tree.begin(), tree.end(), check_generated);
}

void follow_model(Oid relation, Node* statement) {
    const std::optional<catalog::Object> model =
        catalog::find_object(catalog::find_user(relation, catalog::role::table));
    if (!model || !model->is_model()) {
        return;
    }
    if (model->is_transform()) {
        transform::follow_table(*model, statement);
    } else if (!pg::actions_of(statement, {AT_ChangeOwner}).empty()) {
        model::pass_on_owner(model->id, pg::owner_of(relation));
    }
    follow_shipped_table(model->id, relation, statement);
}

void follow_virtual_columns(ObjectId id, Node* statement) {
    for (const AlterTableCmd* action : pg::actions_of(statement)) {
        if (pg::compat::recomputes_virtual_column(catalog::find_relation(id, catalog::role::source), *action)) {
            catalog::mark_stale(id, "a virtual column was redefined");
        }
    }
}

bool may_change_tables(Node* statement) {
    constexpr std::array tags{CMDTAG_ALTER_TABLE,
                              CMDTAG_ALTER_FOREIGN_TABLE,
                              CMDTAG_ALTER_VIEW,
                              CMDTAG_ALTER_MATERIALIZED_VIEW,
                              CMDTAG_ALTER_TYPE,
                              CMDTAG_CREATE_TABLE,
                              CMDTAG_CREATE_TABLE_AS,
                              CMDTAG_SELECT_INTO,
                              CMDTAG_CREATE_MATERIALIZED_VIEW,
                              CMDTAG_CREATE_FOREIGN_TABLE,
                              CMDTAG_CREATE_VIEW,
                              CMDTAG_CREATE_INDEX,
                              CMDTAG_CREATE_SCHEMA,
                              CMDTAG_REFRESH_MATERIALIZED_VIEW};
    return contains(tags, CreateCommandTag(statement));
}

void follow_source(ObjectId id, Node* statement) {
    follow_column_rename(id, statement);
    follow_virtual_columns(id, statement);
    if (store::follow_columns(id)) {
        recheck_dependents(id);
    }
    store::follow_table(id);
}

void follow_tables(const catalog::Instance& instance, const Set<Oid>& tables, Node* statement) {
    if (tables.contains(instance.source)) {
        follow_source(instance.id, statement);
    } else {
        std::for_each(tables.begin(), tables.end(), [&](Oid table) { store::follow_partition(instance.id, table); });
    }
}

// A dropped index no longer says which table it was on, but the command has locked that table.
void follow_dropped_indexes() {
    for (const pg::Row& row : catalog::query(R"(
            SELECT r.object_id, l.relation FROM pg_locks l JOIN cdc.relations r ON r.relation = l.relation AND r.role = 'source'
            WHERE l.pid = pg_backend_pid() AND l.mode = 'AccessExclusiveLock')")) {
        if (store::followed_instance(row.get<int32>(0))) {
            note_table(row.get<Oid>(1));
            store::follow_key(row.get<int32>(0));
        }
    }
}

// An index that a transaction creates may be the one that its key has been without.
void follow_new_index(Oid table) {
    check_generated(table);
    note_table(table);
    if (const ObjectId id = catalog::find_user(table, catalog::role::source); capture::is_suspended(id)) {
        store::follow_key(id);
    }
}

// ATTACH and DETACH name a parent, which may have thousands of other partitions.
struct PartitionMove {
    Oid parent = InvalidOid;
    Oid partition = InvalidOid;
    bool detaches = false;
};

PartitionMove partition_move_of(Node* statement) {
    const auto* alter = reinterpret_cast<AlterTableStmt*>(statement);
    const auto* action = IsA(statement, AlterTableStmt) ? static_cast<AlterTableCmd*>(linitial(alter->cmds)) : nullptr;
    if (action == nullptr ||
        !contains(std::array{AT_AttachPartition, AT_DetachPartition, AT_DetachPartitionFinalize}, action->subtype)) {
        return {};
    }
    const Oid parent = RangeVarGetRelid(alter->relation, NoLock, true);
    const ObjectId id = get_rel_relkind(parent) == RELKIND_PARTITIONED_TABLE ? capture::instance_of(parent) : 0;
    if (id != 0 && !catalog::uses_triggers(id)) {
        return {};
    }
    return {parent, RangeVarGetRelid(castNode(PartitionCmd, action->def)->name, NoLock, true),
            action->subtype != AT_AttachPartition};
}

bool follow_detachment(const PartitionMove& move) {
    const std::optional<catalog::Instance> instance =
        move.detaches ? store::followed_instance(capture::instance_of(move.parent)) : std::nullopt;
    if (instance) {
        store::release_detached(*instance, move.partition);
        store::log_ddl(instance->id);
    }
    return instance.has_value();
}

} // namespace

bool on_rewrite(Node* statement) {
    const pg::Row rewrite =
        catalog::query("SELECT pg_event_trigger_table_rewrite_oid(), pg_event_trigger_table_rewrite_reason()").front();
    const int32 reasons = rewrite.get<int32>(1);
    bool has_new_values = (reasons & AT_REWRITE_DEFAULT_VAL) != 0;
    if ((reasons & AT_REWRITE_COLUMN_REWRITE) != 0) {
        for (const AlterTableCmd* action : pg::actions_of(statement)) {
            has_new_values |= computes_values(*action);
        }
    }
    const ObjectId id = capture::instance_of(rewrite.get<Oid>(0));
    if (!has_new_values || !store::followed_instance(id)) {
        return false;
    }
    catalog::mark_stale(id, "ALTER TABLE rewrote its rows");
    return true;
}

bool after_command(Node* statement) {
    bool followed = after_type_command(statement);
    followed |= follow_in_transforms(statement);
    if (const auto* rename = reinterpret_cast<RenameStmt*>(statement);
        IsA(statement, RenameStmt) && rename->renameType == OBJECT_FOREIGN_SERVER) {
        sink::rename_server(reinterpret_cast<const ::String*>(rename->object)->sval, rename->newname);
    }
    if (CreateCommandTag(statement) == CMDTAG_DROP_INDEX) {
        follow_dropped_indexes();
    }
    if (!may_change_tables(statement)) {
        return followed;
    }
    const PartitionMove move = partition_move_of(statement);
    followed |= follow_detachment(move);
    Touched touched;
    Vector<Oid> relations;
    for (const pg::Row& command : catalog::query(
             "SELECT DISTINCT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass")) {
        const Oid relation = command.get<Oid>(0) == move.parent ? move.partition : command.get<Oid>(0);
        if (const Oid indexed = IndexGetRelation(relation, true); indexed != InvalidOid) {
            follow_new_index(indexed);
        } else if (pg::relation_exists(relation)) {
            check_generated_below(relation);
            follow_model(relation, statement);
            add_instances_near(relation, touched);
            relations.push_back(relation);
            note_table(relation);
        }
    }
    for (const auto& [id, tables] : touched) {
        if (catalog::transform_of(id) != 0) {
            continue;
        }
        const std::optional<catalog::Instance> instance = store::followed_instance(id);
        if (!instance) {
            if (const std::optional<catalog::Instance> disabled = catalog::find_instance(id);
                disabled && !disabled->enabled && tables.contains(disabled->source)) {
                follow_names(*disabled, statement);
            }
            continue;
        }
        store::follow_or_end(id, [&, &tables = tables] { follow_tables(*instance, tables, statement); });
        store::log_ddl(id);
        followed = true;
    }
    std::for_each(relations.begin(), relations.end(), store::follow_row_security_of);
    if (IsA(statement, RefreshMatViewStmt) && contains(relations, catalog::relation("restored"))) {
        finish_restore();
        return true;
    }
    return followed;
}

} // namespace cdc::control
