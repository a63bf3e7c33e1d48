#include "control/ddl/ddl_start.hpp"

#include "control/ddl/type_changes.hpp"
#include "capture/route.hpp"
#include "capture/trigger.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "pg/storage.hpp"
#include "generated/ddl_locks.hpp"
#include "store/ddl/follow.hpp"
#include "store/schema/method.hpp"
#include "store/schema/marks.hpp"
#include "pg/alter_table.hpp"

extern "C" {
#include "catalog/index.h"
}

namespace cdc::control {
namespace {

using store::followed_instance;

std::optional<catalog::Instance> followed_instance(const RangeVar* table) {
    return followed_instance(capture::instance_of(RangeVarGetRelid(table, NoLock, true)));
}

// DETACH CONCURRENTLY may be cancelled half-way, and then has no end to follow.
void before_partition_change(const AlterTableStmt& alter) {
    const auto* action = static_cast<AlterTableCmd*>(linitial(alter.cmds));
    const auto* partition = reinterpret_cast<PartitionCmd*>(action->def);
    if (action->subtype == AT_DetachPartition && partition->concurrent) {
        const Oid table = RangeVarGetRelid(partition->name, NoLock, true);
        if (const auto instance = followed_instance(alter.relation); instance && table != InvalidOid) {
            store::method_of(*instance).sees_writes()
                ? store::mark_removed(*instance, table, "a partition was detached")
                : catalog::mark_stale(instance->id, "a partition was detached");
        }
    } else if (action->subtype == AT_AttachPartition) {
        const auto parent = followed_instance(alter.relation);
        const auto child = followed_instance(partition->name);
        if (parent && child && parent->id != child->id && store::method_of(*parent).sees_writes() &&
            store::method_of(*child).sees_writes()) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT,
                     text("cannot attach {} to {}, because each is captured", pg::display_name(child->source),
                          pg::display_name(parent->source)),
                     {.hint = "Call cdc_disable_table on the partition first."});
        }
    }
}

// DROP INDEX CONCURRENTLY commits as it goes, so it can't be refused at its end.
void before_concurrent_index_drop(const DropStmt& drop) {
    for (int i = 0; i < list_length(drop.objects); ++i) {
        const Oid index =
            RangeVarGetRelid(makeRangeVarFromNameList(static_cast<List*>(list_nth(drop.objects, i))), NoLock, true);
        if (const auto instance =
                followed_instance(catalog::find_user(IndexGetRelation(index, true), catalog::role::source))) {
            store::require_key(*instance, index);
        }
    }
}

// If CREATE INDEX CONCURRENTLY were refused only at its end, it would leave an invalid index that fails every write.
void before_concurrent_index(const IndexStmt& index) {
    if (const Oid table = RangeVarGetRelid(index.relation, NoLock, true);
        catalog::find_user(table, catalog::role::changes) != 0) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("change table {} cannot have an index", pg::display_name(table)),
                 {.hint = "Put the index on the current or the prior table."});
    }
}

// On PostgreSQL 15 a rule on SELECT turns an empty table into a view, whose code the table's readers would then run.
void before_select_rule(const RuleStmt& rule) {
    const Oid table = RangeVarGetRelid(rule.relation, NoLock, true);
    for (const catalog::RelationUse& use : catalog::uses_of(table)) {
        if (use.is_generated() && get_rel_relkind(table) == RELKIND_RELATION) {
            pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                     text("generated table {} cannot have a rule on SELECT", pg::display_name(table)),
                     {.hint = "Create a view of your own over it."});
        }
    }
}

// The triggers are known by their names.
bool is_capture_trigger(StringView name, const RangeVar* table) {
    constexpr std::array names{capture::row_trigger, capture::before_truncate_trigger, capture::after_truncate_trigger};
    return contains(names, name) && followed_instance(table);
}

void before_trigger_creation(const CreateTrigStmt& create) {
    if (const Oid table = RangeVarGetRelid(create.relation, NoLock, true);
        catalog::find_user(table, catalog::role::changes) != 0) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("change table {} cannot have a trigger", pg::display_name(table)),
                 {.detail = "It would run in the transactions that write the source.",
                  .hint = "Put the trigger on the source, or on the current table."});
    }
    // Even with the same definition, the new trigger would no longer fire in a replica's session.
    if (create.replace && is_capture_trigger(create.trigname, create.relation)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("cannot replace capture trigger \"{}\"", create.trigname),
                 {.hint = "Leave it out: cdc_enable_table makes the triggers that a table needs."});
    }
}

void before_trigger_rename(const RenameStmt& rename) {
    if (is_capture_trigger(rename.subname, rename.relation)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("cannot rename capture trigger \"{}\"", rename.subname),
                 {.hint = pg::has_citus()
                              ? "Citus renames the triggers of a table that it takes over, as for a foreign key to a "
                                "reference table. Triggers can't capture such a table, so call cdc_disable_table first."
                              : "Changes are captured rightly whichever of a table's triggers fires first."});
    }
}

// A change of columns has to lock the generated objects too.
void before_column_change(const RangeVar* table) {
    const Oid source = RangeVarGetRelid(table, NoLock, true);
    const ObjectId id = catalog::find_user(source, catalog::role::source);
    if (id != 0 && catalog::instance_state(id).enabled && pg::acts_for(pg::owner_of(source))) {
        generated::wait_for_readers(id);
    }
}

bool changes_columns(Node* statement) {
    return !pg::actions_of(statement, {AT_AddColumn, AT_DropColumn, AT_AlterColumnType, AT_ChangeOwner,
                                       AT_EnableRowSecurity, AT_DisableRowSecurity})
                .empty();
}

} // namespace

void before_command(Node* statement) {
    const auto* alter = reinterpret_cast<AlterTableStmt*>(statement);
    const auto* drop = reinterpret_cast<DropStmt*>(statement);
    const auto* rename = reinterpret_cast<RenameStmt*>(statement);
    if (IsA(statement, AlterTableStmt)) {
        changes_columns(statement) ? before_column_change(alter->relation) : before_partition_change(*alter);
    } else if (IsA(statement, CreateTrigStmt)) {
        before_trigger_creation(*reinterpret_cast<CreateTrigStmt*>(statement));
    } else if (IsA(statement, IndexStmt) && reinterpret_cast<IndexStmt*>(statement)->concurrent) {
        before_concurrent_index(*reinterpret_cast<IndexStmt*>(statement));
    } else if (IsA(statement, RuleStmt) && reinterpret_cast<RuleStmt*>(statement)->event == CMD_SELECT) {
        before_select_rule(*reinterpret_cast<RuleStmt*>(statement));
    } else if (IsA(statement, DropStmt) && drop->removeType == OBJECT_INDEX && drop->concurrent) {
        before_concurrent_index_drop(*drop);
    } else if (IsA(statement, RenameStmt) && rename->renameType == OBJECT_TRIGGER) {
        before_trigger_rename(*rename);
    } else if (IsA(statement, RenameStmt) && rename->renameType == OBJECT_COLUMN) {
        before_column_change(rename->relation);
    }
    before_type_command(statement);
}

} // namespace cdc::control
