#include "store/live/live_check.hpp"

#include "catalog/cache.hpp"
#include "catalog/relations.hpp"
#include "catalog/restore.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/health/health.hpp"
#include "store/live/standing.hpp"
#include "pg/scan.hpp"

extern "C" {
#include "catalog/pg_trigger.h"
}

namespace cdc::store {
namespace {

constexpr const char* apply_hint = "Call cdc_apply() or wait for the worker, after cdc_resume if it is paused. The "
                                   "_current view shows the rows as last applied.";

const catalog::Cache<std::optional<Defect>> defects;

// Whatever could bring a defect invalidates one of the instance's relations.
const std::optional<Defect>& cached_defect(const catalog::Instance& instance) {
    return *defects.get(instance.pending_table, [&](Vector<Oid>& watched) {
        for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
            watched.push_back(use.relation);
        }
        const Set<Oid> partitions = catalog::partitions_of(instance.id);
        watched.insert(watched.end(), partitions.begin(), partitions.end());
        // A new partition invalidates only the table directly above it.
        const Vector<Oid> tree = pg::tree_of(instance.source, NoLock);
        std::ranges::copy_if(tree, std::back_inserter(watched),
                             [&](Oid member) { return !partitions.contains(member); });
        Snapshot snapshot = RegisterSnapshot(GetCatalogSnapshot(TriggerRelationId));
        auto* defect = pg::make<std::optional<Defect>>(find_defect(instance.id, snapshot));
        UnregisterSnapshot(snapshot);
        return defect;
    });
}

// A retyping rewrites the store even where it doesn't rewrite the source, and that hides every row from an older
// snapshot. VACUUM FULL doesn't, and leaves the instance's definition as it is.
void require_not_retyped_since(const catalog::Instance& instance, Snapshot snapshot) {
    if (!pg::is_rewritten_since(instance.current_table, snapshot)) {
        return;
    }
    pg::IndexScan definition(catalog::relation("instances"), catalog::relation("instances_pkey"), SnapshotSelf);
    definition.seek({{0, BTEqualStrategyNumber, Int32GetDatum(instance.id)}});
    if (definition.next() && !definition.is_seen_by(snapshot)) {
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 text("a schema change has rewritten {} since this snapshot was taken",
                      pg::display_name(instance.current_table)),
                 {.hint = "Try the transaction again."});
    }
}

// An older snapshot sees versions and changes as the old key had them.
void require_same_key_since(const catalog::Instance& instance, Snapshot snapshot) {
    if (!IsolationUsesXactSnapshot()) {
        return;
    }
    pg::IndexScan columns(catalog::relation("columns"), catalog::relation("columns_pkey"), SnapshotSelf);
    columns.seek({{0, BTEqualStrategyNumber, Int32GetDatum(instance.id)}});
    if (!columns.next() || columns.is_seen_by(snapshot)) {
        return;
    }
    Vector<int> seen(instance.columns.size(), 0);
    catalog::scan("columns", "columns_pkey", Int32GetDatum(instance.id), snapshot,
                  [&](const pg::Row& row) { seen.at(row.get<int32>(1) - 1) = row.get<int32>(3); });
    if (!std::ranges::equal(seen, instance.columns, {}, {}, &catalog::StoredColumn::key_position)) {
        pg::fail(
            ERRCODE_T_R_SERIALIZATION_FAILURE,
            text("the key of {} has changed since this snapshot was taken", pg::display_name(instance.current_table)),
            {.hint = "Try the transaction again."});
    }
}

} // namespace

void require_same_shape_since(const catalog::Instance& instance, Snapshot snapshot) {
    require_not_retyped_since(instance, snapshot);
    require_same_key_since(instance, snapshot);
}

std::optional<Doubt> find_doubt(const catalog::Instance& instance, Snapshot snapshot, bool open_only) {
    if (!seen_cursor(instance.id, snapshot)) {
        return Doubt{DT_NOBEGIN, "its first load is still to come", "Call cdc_apply(), or wait for the worker."};
    }
    require_same_shape_since(instance, snapshot);
    if (!instance.enabled) {
        return open_only ? std::optional(Doubt{DT_NOBEGIN, "it is disabled",
                                               "To resume it, repeat the cdc_enable_table call that enabled it. Its "
                                               "_current and history views show what was captured."})
                         : std::nullopt;
    }
    const std::optional<Defect>& defect = cached_defect(instance);
    const auto hint = [&]() -> String { return defect && !defect->hint.empty() ? defect->hint : apply_hint; };
    if (const auto stale =
            sees_stale_marks(instance.id, snapshot) ? catalog::staleness(instance.id, snapshot) : std::nullopt) {
        return Doubt{stale->since, stale->reason, hint()};
    }
    // The triggers come late in a restore, and an extension's table gets them at its very end.
    if (defect && !catalog::is_being_restored()) {
        return Doubt{GetCurrentTransactionStartTimestamp(), defect->reason, hint()};
    }
    return std::nullopt;
}

Doubt doubt_from_changes(const char* reason) {
    return {GetCurrentTransactionStartTimestamp(), reason, apply_hint};
}

void refuse_live_read(const catalog::Instance& instance, const Doubt& doubt) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("cannot show the live rows of {}: {}",
                  pg::display_name(pg::relation_exists(instance.source) ? instance.source : instance.current_table),
                  doubt.reason),
             {.hint = doubt.hint});
}

} // namespace cdc::store
