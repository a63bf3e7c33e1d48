#include "store/schema/triggers.hpp"

#include "capture/trigger.hpp"
#include "pg/scan.hpp"
#include "generated/generate.hpp"
#include "pg/trust.hpp"
#include "store/schema/marks.hpp"

extern "C" {
#include "catalog/partition.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
}

namespace cdc::store {
namespace {

// From good to bad. A demoted trigger fires, but not for every session_replication_role.
enum class TriggerState { firing, demoted, disabled, redefined, missing };

struct Kind {
    const char* name;
    const char* events;
    const char* level;
    int16 type;
};

constexpr Kind row_kind{capture::row_trigger, "AFTER INSERT OR UPDATE OR DELETE", "ROW",
                        TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE};

// Partitions inherit the row trigger, but need their own for TRUNCATE.
constexpr std::array<Kind, 3> leaf_kinds{
    {row_kind,
     {capture::before_truncate_trigger, "BEFORE TRUNCATE", "STATEMENT", TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE},
     {capture::after_truncate_trigger, "AFTER TRUNCATE", "STATEMENT", TRIGGER_TYPE_TRUNCATE}}};

TriggerState state_of(Oid table, const Kind& kind, Snapshot snapshot) {
    const std::optional<pg::TriggerFacts> trigger = pg::find_trigger(table, kind.name, snapshot);
    if (!trigger) {
        return TriggerState::missing;
    }
    if (trigger->type != kind.type || trigger->has_condition || !capture::is_trigger_function(trigger->function)) {
        return TriggerState::redefined;
    }
    if (trigger->firing == TRIGGER_DISABLED) {
        return TriggerState::disabled;
    }
    return trigger->firing == TRIGGER_FIRES_ALWAYS ? TriggerState::firing : TriggerState::demoted;
}

// From the catalog itself: the relation cache hears of a commit only after a snapshot can see that commit's stale mark.
TriggerState state_of(Oid table, const Kind& kind) {
    return state_of(table, kind, pg::LatestSnapshot());
}

// The extension's owner creates the trigger: the table's owner may not, if another role owns a partition.
void create_trigger(Oid table, const Kind& kind) {
    // Creating a trigger loads the partition keys, which stay loaded while their tables are open.
    Vector<Relation> partitioned;
    for (const Oid member : pg::tree_of(table, ShareRowExclusiveLock)) {
        if (get_rel_relkind(member) == RELKIND_PARTITIONED_TABLE) {
            partitioned.push_back(table_open(member, NoLock));
            pg::load_expressions_as_owner(partitioned.back());
        }
    }
    generated::run_as_extension(
        sql("CREATE TRIGGER {name} {events} ON {table} FOR EACH {level} EXECUTE FUNCTION cdc.capture()",
            {{"name", Identifier{kind.name}},
             {"events", Sql::trusted(kind.events)},
             {"level", Sql::trusted(kind.level)},
             {"table", pg::name_of(table)}}));
    for (Relation member : partitioned) {
        table_close(member, NoLock);
    }
}

void run_on(Oid table, const Kind& kind, const char* pattern) {
    generated::run_as_owner(table, sql(pattern, {{"name", Identifier{kind.name}}, {"table", pg::name_of(table)}}));
}

void install(Oid table, const Kind& kind, bool also_disabled) {
    const TriggerState state = state_of(table, kind);
    if (state == TriggerState::redefined) {
        run_on(table, kind, "DROP TRIGGER {name} ON {table}");
    }
    if (state >= TriggerState::redefined) {
        create_trigger(table, kind);
    }
    if (state != TriggerState::firing && (state != TriggerState::disabled || also_disabled)) {
        run_on(table, kind, "ALTER TABLE ONLY {table} ENABLE ALWAYS TRIGGER {name}");
    }
}

void remove(Oid table, const Kind& kind) {
    if (pg::relation_exists(table) && state_of(table, kind) != TriggerState::missing) {
        run_on(table, kind, "DROP TRIGGER {name} ON {table}");
    }
}

void release_partition(ObjectId instance, Oid partition) {
    remove(partition, leaf_kinds[1]);
    remove(partition, leaf_kinds[2]);
    catalog::remove_relation(instance, partition);
}

bool is_known_partition(ObjectId instance, Oid table) {
    const Vector<catalog::RelationUse> uses = catalog::uses_of(table);
    return std::any_of(uses.begin(), uses.end(), [&](const catalog::RelationUse& use) {
        return use.object == instance && use.role == catalog::role::partition;
    });
}

bool may_hold_rows(Oid table) {
    return !pg::relation_exists(table) || RelationGetNumberOfBlocks(pg::OpenRelation(table, AccessShareLock)) > 0;
}

} // namespace

const char* trigger_defect(Oid table, Snapshot snapshot) {
    TriggerState worst = state_of(table, row_kind, snapshot);
    for (const Oid leaf : pg::leaves_of(table, NoLock)) {
        for (const Kind& kind : leaf_kinds) {
            worst = std::max(worst, state_of(leaf, kind, snapshot));
        }
    }
    if (worst == TriggerState::firing) {
        return nullptr;
    }
    return worst >= TriggerState::redefined ? "a capture trigger was dropped: call cdc_enable_table again"
                                            : "a capture trigger was disabled";
}

bool knows_partitions(ObjectId instance, Oid source) {
    const Vector<Oid> leaves = pg::leaves_of(source, NoLock);
    Set<Oid> actual(leaves.begin(), leaves.end());
    actual.erase(source);
    return actual == catalog::partitions_of(instance);
}

bool has_row_trigger(Oid source) {
    return state_of(source, row_kind) < TriggerState::redefined;
}

Vector<Oid> install_triggers(const catalog::Instance& instance, Oid table, bool also_disabled) {
    // A partitioned table in between passes its own state on to new partitions.
    for (const Oid member : pg::tree_of(table, NoLock)) {
        install(member, row_kind, also_disabled);
    }
    Vector<Oid> arrived;
    for (const Oid leaf : pg::leaves_of(table, NoLock)) {
        for (const Kind& kind : leaf_kinds) {
            install(leaf, kind, also_disabled);
        }
        if (leaf != instance.source && !is_known_partition(instance.id, leaf)) {
            catalog::add_relation(instance.id, catalog::role::partition, leaf);
            if (may_hold_rows(leaf)) {
                arrived.push_back(leaf);
            }
        }
    }
    return arrived;
}

// An empty partition may have had keys whose history is to be forgotten.
void release_detached(const catalog::Instance& instance, Oid table) {
    bool has_rows = false;
    for (const Oid leaf : pg::leaves_of(table, NoLock)) {
        has_rows |= may_hold_rows(leaf);
        release_partition(instance.id, leaf);
    }
    if (has_rows || forgets_partitions(instance.id)) {
        mark_removed(instance, table, "a partition was detached");
    }
}

void release_former_partitions(const catalog::Instance& instance) {
    Set<Oid> former = catalog::partitions_of(instance.id);
    for (const Oid leaf : pg::leaves_of(instance.source, NoLock)) {
        former.erase(leaf);
    }
    for (const Oid partition : former) {
        if (!list_member_oid(get_partition_ancestors(partition), instance.source)) {
            mark_removed(instance, partition, "a partition was detached or dropped");
            release_partition(instance.id, partition);
        }
    }
}

void remove_triggers(const catalog::Instance& instance) {
    for (const Oid partition : catalog::partitions_of(instance.id)) {
        release_partition(instance.id, partition);
    }
    for (const Kind& kind : leaf_kinds) {
        remove(instance.source, kind);
    }
}

} // namespace cdc::store
