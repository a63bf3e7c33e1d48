#include "store/health/health.hpp"

#include "catalog/object.hpp"
#include "catalog/relations.hpp"
#include "pg/storage.hpp"
#include "store/ddl/follow.hpp"
#include "store/read/orphans.hpp"
#include "store/schema/source.hpp"
#include "store/schema/triggers.hpp"
#include "pg/role.hpp"
#include "store/views/row_security.hpp"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace cdc::store {
namespace {

constexpr const char* lost_commits = "some of its changes have lost their row in cdc.commits";

Defect describe_defect(Oid table, const pg::Defect& defect) {
    const std::optional<QualifiedName> name = pg::find_name(table);
    return {text("{} {}", name ? pg::display_name(*name) : text("table {}", table), defect.reason), true, defect.hint};
}

std::optional<Defect> find_source_defect(ObjectId instance, Oid source, Snapshot snapshot) {
    if (const std::optional<pg::Defect> defect = pg::citus_defect(source)) {
        return describe_defect(source, *defect);
    }
    for (const Oid leaf : pg::leaves_of(source, NoLock)) {
        if (const std::optional<pg::Defect> defect = pg::storage_defect(leaf)) {
            return describe_defect(leaf, *defect);
        }
        if (find_inheritance_children(leaf, NoLock) != NIL) {
            return describe_defect(leaf,
                                   {"has tables that inherit from it", "Use ALTER TABLE ... NO INHERIT on them."});
        }
    }
    if (!knows_partitions(instance, source)) {
        return Defect{"its partitions changed while event triggers were off"};
    }
    const char* reason = trigger_defect(source, snapshot);
    return reason == nullptr
               ? std::nullopt
               : std::optional(Defect{
                     reason, false, "Call cdc_enable_table, which turns the triggers on and records the difference."});
}

// What takes opening the tables, which the caller has locked.
String find_drift(const catalog::Instance& instance) {
    if (!columns_match(instance)) {
        return "its columns changed while event triggers were off";
    }
    if (needs_protection(catalog::get_object(instance.id), instance) &&
        !pg::OpenRelation(instance.current_table, AccessShareLock)->rd_rel->relrowsecurity) {
        return "its row security was enabled while event triggers were off";
    }
    if (String defect = find_key_guard(instance.source, instance.key_names()).defect; !defect.empty()) {
        return defect;
    }
    return has_orphans(instance) ? lost_commits : "";
}

} // namespace

std::optional<Defect> find_defect(ObjectId object, Snapshot snapshot) {
    Oid source = InvalidOid;
    for (const catalog::RelationUse& use : catalog::relations_of(object)) {
        source = use.role == catalog::role::source ? use.relation : source;
        const bool holds_rows = use.role == catalog::role::table ||
                                (use.is_generated() && get_rel_relkind(use.relation) == RELKIND_RELATION);
        if (const std::optional<pg::Defect> defect = holds_rows ? pg::storage_defect(use.relation) : std::nullopt) {
            return describe_defect(use.relation, *defect);
        }
    }
    if (source == InvalidOid || !catalog::uses_triggers(object)) {
        return std::nullopt;
    }
    if (!pg::relation_exists(source)) {
        return Defect{"its source was dropped while event triggers were off", true,
                      "Call cdc_disable_table, which keeps its history."};
    }
    return find_source_defect(object, source, snapshot);
}

void require_mendable(ObjectId object) {
    if (const std::optional<Defect> defect = find_defect(object, pg::LatestSnapshot()); defect && defect->needs_user) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, defect->reason, {.hint = defect->hint});
    }
}

void check_health(ObjectId id) {
    const Oid source = catalog::find_relation(id, catalog::role::source);
    const Oid changes = catalog::find_relation(id, catalog::role::changes);
    if (source == InvalidOid || !catalog::uses_triggers(id) || catalog::is_stale(id, SnapshotSelf)) {
        return;
    }
    String reason;
    // The locks keep out DDL. They go with the subtransaction, since cdc_apply must hold none while it waits.
    const auto check = [&] {
        if (ConditionalLockRelationOid(source, AccessShareLock) &&
            ConditionalLockRelationOid(changes, AccessShareLock) && catalog::uses_triggers(id)) {
            const pg::LocalSettings settings;
            settings.set("lock_timeout", "1ms");
            const std::optional<Defect> defect = find_defect(id, pg::LatestSnapshot());
            reason = defect ? defect->reason : find_drift(catalog::get_instance(id));
        }
    };
    if (const ErrorData* error = pg::try_out(check);
        error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) {
        reason = error->message;
    }
    if (!reason.empty()) {
        catalog::mark_stale(id, reason);
    }
}

void prepare_comparison(ObjectId id) {
    require_mendable(id);
    follow_columns(id);
    follow_row_security(id);
    const catalog::Instance instance = catalog::get_instance(id);
    if (instance.capture != catalog::Capture::trigger) {
        return;
    }
    require_key(instance);
    if (has_row_trigger(instance.source) && !knows_partitions(id, instance.source)) {
        install_triggers(instance, instance.source, false);
    }
    if (catalog::has_stale_mark(id, lost_commits)) {
        remove_orphans(instance);
    }
}

} // namespace cdc::store
