#include "store/health/health.hpp"

#include "catalog/cache.hpp"
#include "catalog/object.hpp"
#include "catalog/relations.hpp"
#include "pg/storage.hpp"
#include "store/ddl/follow.hpp"
#include "store/read/orphans.hpp"
#include "store/schema/source.hpp"
#include "store/schema/triggers.hpp"
#include "pg/role.hpp"
#include "store/views/row_security.hpp"
#include "store/load/compare.hpp"
#include "store/ddl/takeover.hpp"

namespace cdc::store {
namespace {

constexpr const char* lost_commits = "rows of cdc.commits were removed";

// Finds the faults that show only once the tables are opened. The caller has locked them.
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

std::optional<Defect> find_storage_defect(const Vector<catalog::RelationUse>& relations) {
    for (const catalog::RelationUse& use : relations) {
        const bool holds_rows =
            contains(std::array{catalog::role::table, catalog::role::prior, catalog::role::changes}, use.role) ||
            (use.is_generated() && get_rel_relkind(use.relation) == RELKIND_RELATION);
        if (const std::optional<pg::Defect> defect = holds_rows ? pg::storage_defect(use.relation) : std::nullopt) {
            // undistribute_table() would put another table in its place.
            const char* way_out = "A table that Citus has taken over can't come back. Remove a model with cdc_drop and "
                                  "declare it again; call cdc_disable_table on a captured table, and enable it under "
                                  "another capture_instance and view_name.";
            return describe_defect(use.relation,
                                   {defect->reason, pg::citus_defect(use.relation) ? way_out : defect->hint});
        }
    }
    return std::nullopt;
}

// A source's partitions are gone through after any DDL on them, which drops this entry. Only a direct write to the
// system catalogs doesn't, so they are also gone through as often as a fixed cost for each check allows.
struct PartitionWalks {
    std::size_t checks_between;
    mutable std::size_t checks_until_next = 0;
};

const catalog::Cache<PartitionWalks> partition_walks;

std::optional<Defect> find_new_defect(ObjectId id, Oid source) {
    constexpr std::size_t partitions_per_check = 16;
    AcceptInvalidationMessages();
    const PartitionWalks& walks = *partition_walks.get(source, [&](Vector<Oid>& watched) {
        const Vector<Oid> tree = pg::tree_of(source, NoLock);
        watched.insert(watched.end(), tree.begin(), tree.end());
        return pg::make<PartitionWalks>(PartitionWalks{tree.size() / partitions_per_check});
    });
    if (walks.checks_until_next > 0) {
        --walks.checks_until_next;
        return find_storage_defect(catalog::relations_of(id));
    }
    std::optional<Defect> defect = find_defect(id, pg::LatestSnapshot());
    walks.checks_until_next = defect ? 0 : walks.checks_between;
    return defect;
}

} // namespace

std::optional<Defect> find_defect(ObjectId object, Snapshot snapshot) {
    const Vector<catalog::RelationUse> relations = catalog::relations_of(object);
    if (std::optional<Defect> defect = find_storage_defect(relations)) {
        return defect;
    }
    const auto use = std::ranges::find_if(
        relations, [](const catalog::RelationUse& each) { return each.role == catalog::role::source; });
    const Oid source = use == relations.end() ? InvalidOid : use->relation;
    const catalog::InstanceState state =
        source == InvalidOid ? catalog::InstanceState() : catalog::instance_state(object);
    return state.enabled ? method_named(state.capture).find_defect(object, source, snapshot) : std::nullopt;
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
            const std::optional<Defect> defect = find_new_defect(id, source);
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
    finish_takeover(id);
    follow_columns(id);
    follow_row_security(id);
    const catalog::Instance instance = catalog::get_instance(id);
    require_key(instance);
    if (const CaptureMethod& method = method_of(instance);
        method.sees_writes() && method.follows_ddl(instance) && !knows_partitions(id, instance.source)) {
        method.follow_table(instance, instance.source);
    }
    if (catalog::has_stale_mark(id, lost_commits)) {
        remove_orphans(instance);
    }
}

Defect describe_defect(Oid table, const pg::Defect& defect) {
    const std::optional<QualifiedName> name = pg::find_name(table);
    return {text("{} {}", name ? pg::display_name(*name) : text("table {}", table), defect.reason), true, defect.hint};
}

void repair(const catalog::Instance& instance, double max_deleted, bool insist) {
    if (!obstacle_to_comparing(instance, Stamp::at_once).empty()) {
        return;
    }
    prepare_comparison(instance.id);
    if (insist || method_of(instance).is_attached(instance)) {
        record_difference(catalog::get_instance(instance.id), max_deleted, Stamp::at_once);
    }
}

void suspect_lost_commits() {
    for (const catalog::Object& table : catalog::objects_of_kind(catalog::kind::table)) {
        if (catalog::uses_triggers(table.id)) {
            catalog::mark_stale(table.id, lost_commits);
        }
    }
}

} // namespace cdc::store
