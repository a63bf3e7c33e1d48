#include "apply/ddl_events.hpp"

#include "apply/dropped_objects.hpp"
#include "apply/type_changes.hpp"
#include "capture/route.hpp"
#include "capture/trigger.hpp"
#include "catalog/relations.hpp"
#include "catalog/restore.hpp"
#include "model/model.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "store/ddl_locks.hpp"
#include "store/follow.hpp"
#include "store/row_security.hpp"
#include "store/tables.hpp"
#include "pg/ddl.hpp"

extern "C" {
#include "tcop/utility.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
}

namespace cdc::apply {
namespace {

std::optional<catalog::Instance> followed_instance(ObjectId id) {
    std::optional<catalog::Instance> instance = catalog::find_instance(id);
    return instance && store::is_followed(*instance) ? std::move(instance) : std::nullopt;
}

std::optional<catalog::Instance> followed_instance(const RangeVar* table) {
    return followed_instance(capture::instance_of(RangeVarGetRelid(table, NoLock, true)));
}

// DETACH CONCURRENTLY may be cancelled half-way, and then has no end to follow.
void before_alter_table(const AlterTableStmt& alter) {
    const auto* action = static_cast<AlterTableCmd*>(linitial(alter.cmds));
    const auto* partition = reinterpret_cast<PartitionCmd*>(action->def);
    if (action->subtype == AT_DetachPartition && partition->concurrent) {
        if (const auto instance = followed_instance(alter.relation)) {
            catalog::mark_stale(instance->id, "a partition was detached");
        }
    } else if (action->subtype == AT_AttachPartition) {
        const auto parent = followed_instance(alter.relation);
        const auto child = followed_instance(partition->name);
        if (parent && child && parent->id != child->id && parent->capture == catalog::Capture::trigger &&
            child->capture == catalog::Capture::trigger) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT,
                     text("cannot attach {} to {}, because each is captured", pg::display_name(child->source),
                          pg::display_name(parent->source)),
                     {.hint = "Call cdc_disable_table on the partition first."});
        }
    }
}

// A dropped index no longer says which table it was on.
void before_index_drop(const DropStmt& drop) {
    for (int i = 0; i < list_length(drop.objects); ++i) {
        const Oid index =
            RangeVarGetRelid(makeRangeVarFromNameList(static_cast<List*>(list_nth(drop.objects, i))), NoLock, true);
        if (const auto instance =
                followed_instance(catalog::find_user(IndexGetRelation(index, true), catalog::role::source))) {
            store::check_index_drop(*instance, index);
        }
    }
}

// The triggers are known by their names.
bool is_capture_trigger(StringView name, const RangeVar* table) {
    constexpr std::array names{capture::row_trigger, capture::before_truncate_trigger, capture::after_truncate_trigger};
    return contains(names, name) && followed_instance(table);
}

// Even with the same definition, the new trigger would no longer fire in a replica's session.
void before_trigger_creation(const CreateTrigStmt& create) {
    if (create.replace && is_capture_trigger(create.trigname, create.relation)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("cannot replace capture trigger \"{}\"", create.trigname),
                 {.hint = "Leave it out: cdc_enable_table makes the triggers that a table needs."});
    }
}

void before_trigger_rename(const RenameStmt& rename) {
    if (is_capture_trigger(rename.subname, rename.relation)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("cannot rename capture trigger \"{}\"", rename.subname),
                 {.hint = "Changes are captured rightly whichever of a table's triggers fires first."});
    }
}

void before_command(Node* statement) {
    before_type_command(statement);
    if (IsA(statement, AlterTableStmt)) {
        before_alter_table(*reinterpret_cast<AlterTableStmt*>(statement));
    } else if (IsA(statement, CreateTrigStmt)) {
        before_trigger_creation(*reinterpret_cast<CreateTrigStmt*>(statement));
    } else if (const auto* drop = reinterpret_cast<DropStmt*>(statement);
               IsA(statement, DropStmt) && drop->removeType == OBJECT_INDEX) {
        before_index_drop(*drop);
    } else if (const auto* rename = reinterpret_cast<RenameStmt*>(statement);
               IsA(statement, RenameStmt) && rename->renameType == OBJECT_TRIGGER) {
        before_trigger_rename(*rename);
    }
}

bool on_rewrite() {
    const pg::Row rewrite =
        catalog::query("SELECT pg_event_trigger_table_rewrite_oid(), pg_event_trigger_table_rewrite_reason()").front();
    const ObjectId id = capture::instance_of(rewrite.get<Oid>(0));
    if ((rewrite.get<int32>(1) & (AT_REWRITE_DEFAULT_VAL | AT_REWRITE_COLUMN_REWRITE)) == 0 || !followed_instance(id)) {
        return false;
    }
    catalog::mark_stale(id, "ALTER TABLE rewrote its rows");
    return true;
}

// A command reaches the table that it names, the tables below that, and its parents; or the tables of a type.
void add_instances_near(Oid relation, Set<ObjectId>& instances) {
    if (get_rel_relkind(relation) == RELKIND_COMPOSITE_TYPE) {
        for (const pg::Row& table : catalog::query("SELECT oid FROM pg_class WHERE reloftype = $1",
                                                   {pg::Reference{get_rel_type_id(relation)}})) {
            add_instances_near(table.get<Oid>(0), instances);
        }
        return;
    }
    instances.insert(capture::instance_of(relation));
    const List* tree = find_all_inheritors(relation, NoLock, nullptr);
    for (int i = 0; i < list_length(tree); ++i) {
        instances.insert(catalog::find_user(list_nth_oid(tree, i), catalog::role::source));
    }
    if (has_superclass(relation)) {
        for (const pg::Row& parent :
             catalog::query("SELECT inhparent FROM pg_inherits WHERE inhrelid = $1", {pg::Reference{relation}})) {
            instances.insert(catalog::find_user(parent.get<Oid>(0), catalog::role::source));
        }
    }
}

// DDL that would leave a store unable to take writes is refused.
void check_generated(Oid relation) {
    for (const catalog::RelationUse& use : catalog::uses_of(relation)) {
        if (const auto instance = use.is_generated() ? followed_instance(use.object) : std::nullopt) {
            store::check_tables(*instance);
        }
    }
}

// A store may have been made a partition or a child of the table that a command names.
void check_generated_below(Oid relation) {
    const List* tree = find_all_inheritors(relation, NoLock, nullptr);
    for (int i = 0; i < list_length(tree); ++i) {
        check_generated(list_nth_oid(tree, i));
    }
}

void follow_rename(ObjectId id, const RenameStmt& rename) {
    if (!store::follow_renamed_column(id, rename.subname, rename.newname)) {
        return;
    }
    for (const ObjectId dependent : catalog::dependents_of(id)) {
        store::lock_object_for_ddl(dependent);
        if (const catalog::Object object = catalog::get_object(dependent); object.is_model()) {
            model::rename_source_column(object, id, rename.subname, rename.newname);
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
                              CMDTAG_CREATE_FOREIGN_TABLE,
                              CMDTAG_CREATE_VIEW,
                              CMDTAG_CREATE_INDEX,
                              CMDTAG_CREATE_SCHEMA,
                              CMDTAG_REFRESH_MATERIALIZED_VIEW};
    return contains(tags, CreateCommandTag(statement));
}

bool after_command(Node* statement) {
    bool followed = after_type_command(statement);
    if (!may_change_tables(statement)) {
        return followed;
    }
    Set<ObjectId> instances;
    Vector<Oid> relations;
    for (const pg::Row& command : catalog::query(
             "SELECT DISTINCT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass")) {
        const Oid relation = command.get<Oid>(0);
        if (const Oid indexed = IndexGetRelation(relation, true); indexed != InvalidOid) {
            check_generated(indexed);
        } else if (pg::relation_exists(relation)) {
            check_generated_below(relation);
            add_instances_near(relation, instances);
            relations.push_back(relation);
        }
    }
    const auto* rename = reinterpret_cast<RenameStmt*>(statement);

    for (const ObjectId id : instances) {
        if (!followed_instance(id)) {
            continue;
        }
        if (IsA(statement, RenameStmt) &&
            (rename->renameType == OBJECT_COLUMN || rename->renameType == OBJECT_ATTRIBUTE)) {
            follow_rename(id, *rename);
        }
        if (IsA(statement, AlterTableStmt)) {
            follow_virtual_columns(id, *reinterpret_cast<AlterTableStmt*>(statement));
        }
        if (store::follow_columns(id)) {
            recheck_dependents(id);
        }
        store::follow_table(id);
        store::log_ddl(id);
        followed = true;
    }
    std::for_each(relations.begin(), relations.end(), store::follow_row_security_of);
    // Refreshing cdc.restored is the end of a restore.
    return followed || IsA(statement, RefreshMatViewStmt);
}

} // namespace

bool on_ddl_event(FunctionCallInfo call) {
    if (!CALLED_AS_EVENT_TRIGGER(call)) {
        pg::fail(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED, "cdc.follow_ddl() can only run as an event trigger");
    }
    if (pg::is_generating || !catalog::is_in_service()) {
        return false;
    }
    const auto* event = reinterpret_cast<EventTriggerData*>(call->context);
    const StringView name = event->event;
    if (name == "ddl_command_start") {
        before_command(event->parsetree);
        return false;
    }
    if (name == "table_rewrite") {
        return on_rewrite();
    }
    return name == "sql_drop" ? follow_drops(!IsA(event->parsetree, AlterTableStmt)) : after_command(event->parsetree);
}

} // namespace cdc::apply
