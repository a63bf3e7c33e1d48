#include "control/ddl/ddl_events.hpp"

#include "control/ddl/shipped_tables.hpp"
#include "catalog/sink_marks.hpp"
#include "transform/declare/table.hpp"
#include "catalog/dependencies.hpp"
#include "control/ddl/displaced.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "control/ddl/extension_drop.hpp"
#include "control/ddl/followed_ddl.hpp"
#include "control/ddl/transform_inputs.hpp"
#include "control/ddl/type_changes.hpp"
#include "capture/route.hpp"
#include "catalog/relations.hpp"
#include "catalog/restore.hpp"
#include "model/base/model.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "generated/ddl_locks.hpp"
#include "sink/declare/declare.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/following.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/tables.hpp"
#include "pg/ddl.hpp"
#include "control/ddl/ddl_start.hpp"
#include "control/upgrade/restore_end.hpp"
#include "pg/storage.hpp"
#include "capture/transaction.hpp"
#include "store/schema/triggers.hpp"
#include "control/ddl/ddl_notes.hpp"
#include "control/models/comments.hpp"
#include "catalog/version.hpp"
#include "model/engine/internal_tables.hpp"
#include "model/declare/leftovers.hpp"

extern "C" {
#include "tcop/utility.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
}

namespace cdc::control {
namespace {

// Whether a command gives a column other values than a cast of its own would, which the store makes alike. A rewrite
// also clears the note of the default that an added column has in the older rows.
bool computes_values(const AlterTableCmd& command) {
    if (command.subtype != AT_AlterColumnType) {
        return command.subtype == AT_AddColumn || pg::compat::sets_expression(command);
    }
    const Node* value = reinterpret_cast<ColumnDef*>(command.def)->raw_default;
    while (value != nullptr && IsA(value, TypeCast)) {
        value = reinterpret_cast<const TypeCast*>(value)->arg;
    }
    return value != nullptr &&
           !(IsA(value, ColumnRef) &&
             equal(llast(reinterpret_cast<const ColumnRef*>(value)->fields), makeString(command.name)));
}

bool on_rewrite(Node* statement) {
    const pg::Row rewrite =
        catalog::query("SELECT pg_event_trigger_table_rewrite_oid(), pg_event_trigger_table_rewrite_reason()").front();
    const int32 reasons = rewrite.get<int32>(1);
    bool has_new_values = (reasons & AT_REWRITE_DEFAULT_VAL) != 0;
    const List* commands = IsA(statement, AlterTableStmt) && (reasons & AT_REWRITE_COLUMN_REWRITE) != 0
                               ? reinterpret_cast<AlterTableStmt*>(statement)->cmds
                               : NIL;
    for (int i = 0; i < list_length(commands); ++i) {
        has_new_values |= computes_values(*static_cast<AlterTableCmd*>(list_nth(commands, i)));
    }
    const ObjectId id = capture::instance_of(rewrite.get<Oid>(0));
    if (!has_new_values || !store::followed_instance(id)) {
        return false;
    }
    catalog::mark_stale(id, "ALTER TABLE rewrote its rows");
    return true;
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
        for (const pg::Row& table : catalog::query("SELECT oid FROM pg_class WHERE reloftype = $1",
                                                   {pg::Reference{get_rel_type_id(relation)}})) {
            add_instances_near(table.get<Oid>(0), touched);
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

bool changes_owner(Node* statement) {
    const List* commands = IsA(statement, AlterTableStmt) ? castNode(AlterTableStmt, statement)->cmds : NIL;
    for (int i = 0; i < list_length(commands); ++i) {
        if (static_cast<AlterTableCmd*>(list_nth(commands, i))->subtype == AT_ChangeOwner) {
            return true;
        }
    }
    return false;
}

void follow_model(Oid relation, Node* statement) {
    const std::optional<catalog::Object> model =
        catalog::find_object(catalog::find_user(relation, catalog::role::table));
    if (!model || !model->is_model()) {
        return;
    }
    if (model->is_transform()) {
        transform::follow_table(*model, statement);
    } else if (changes_owner(statement)) {
        model::pass_on_owner(model->id, pg::owner_of(relation));
    }
    follow_shipped_table(model->id, relation, statement);
}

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
    if (command.subtype != AT_AddColumn || !command.missing_ok) {
        return command.subtype == AT_AddColumn;
    }
    HeapTuple attribute = SearchSysCacheAttName(table, castNode(ColumnDef, command.def)->colname);
    if (attribute == nullptr) {
        return false;
    }
    const bool is_new = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(attribute->t_data));
    ReleaseSysCache(attribute);
    return is_new;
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
    const List* commands = IsA(statement, AlterTableStmt) ? reinterpret_cast<AlterTableStmt*>(statement)->cmds : NIL;
    for (int i = 0; i < list_length(commands); ++i) {
        if (const auto* command = static_cast<AlterTableCmd*>(list_nth(commands, i));
            has_added(disabled.source, *command)) {
            give_up_name(disabled.id, castNode(ColumnDef, command->def)->colname);
        }
    }
}

void follow_virtual_columns(ObjectId id, const AlterTableStmt& alter) {
    const Oid source = catalog::find_relation(id, catalog::role::source);
    for (int i = 0; i < list_length(alter.cmds); ++i) {
        if (pg::compat::recomputes_virtual_column(source, *static_cast<AlterTableCmd*>(list_nth(alter.cmds, i)))) {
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
    if (const RenameStmt* rename = as_column_rename(statement)) {
        follow_rename(id, *rename);
    }
    if (IsA(statement, AlterTableStmt)) {
        follow_virtual_columns(id, *reinterpret_cast<AlterTableStmt*>(statement));
    }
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

// Until the extension is updated, there is no table for the notes.
void follow_comment(StringView event, Node* statement) {
    if (!IsA(statement, CommentStmt) || !catalog::version_conflict().empty()) {
        return;
    }
    if (event == "ddl_command_start") {
        note_comment(statement);
    } else if (const Oid relation = commented_relation(statement); relation != InvalidOid) {
        spread_noted_comments(relation);
    }
}

bool on_event(StringView name, Node* statement) {
    follow_comment(name, statement);
    if (name == "ddl_command_start") {
        note_command(statement);
        before_command(statement);
        return false;
    }
    if (name == "table_rewrite") {
        return on_rewrite(statement);
    }
    return name == "sql_drop" ? follow_drops(statement) : after_command(statement);
}

} // namespace

bool on_ddl_event(FunctionCallInfo call) {
    if (!CALLED_AS_EVENT_TRIGGER(call)) {
        pg::fail(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED, "cdc.follow_ddl() can only run as an event trigger");
    }
    const auto* event = reinterpret_cast<EventTriggerData*>(call->context);
    if (StringView(event->event) == "ddl_command_start" && drops_extension(event->parsetree)) {
        let_views_outlast_extension();
    }
    if (pg::is_generating || !catalog::is_in_service()) {
        return false;
    }
    bool made_work = on_event_in_followed_schemas(event->event, event->parsetree);
    store::with_running_command(event->parsetree, [&] { made_work |= on_event(event->event, event->parsetree); });
    if (StringView(event->event) == "sql_drop") {
        forget_dropped_in_followed_schemas();
        model::forget_dropped_leftovers();
    }
    return made_work;
}

} // namespace cdc::control
