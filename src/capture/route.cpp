#include "capture/route.hpp"

#include "catalog/cache.hpp"
#include "catalog/relations.hpp"
#include "catalog/restore.hpp"
#include "pg/compat.hpp"
#include "capture/transaction.hpp"
#include "catalog/awaited.hpp"

extern "C" {
#include "catalog/partition.h"
}

namespace cdc::capture {
namespace {

const catalog::Cache<Route> routes;

void map_columns(Route& route, Relation table) {
    const Vector<pg::Column> columns = pg::columns_of(table->rd_att);
    for (const catalog::StoredColumn& stored : route.instance.columns) {
        const pg::Column* column = stored.dropped ? nullptr : pg::find_column(columns, stored.name);
        if (!stored.dropped && (column == nullptr || column->type.base().type != stored.type.base().type)) {
            route.fits = false;
        }
        route.positions.push_back(column == nullptr ? -1 : column->position);
        route.has_virtual_columns |=
            column != nullptr && pg::compat::virtual_column(table, column->position) != nullptr;
        route.is_direct &= route.positions.back() == stored.ordinal - 1 && !route.has_virtual_columns;
    }
}

// One mark for each subtransaction is enough, and keeps a busy table's marks few.
void leave_to_comparison(ObjectId id) {
    static std::pair<TransactionId, ObjectId> last_marked{InvalidTransactionId, 0};
    if (const std::pair now{GetCurrentTransactionId(), id}; now != last_marked) {
        catalog::mark_stale(id, "it was written before its store had its columns and key");
        last_marked = now;
    }
}

const Route* build_route(Relation table, Vector<Oid>& watched) {
    if (!catalog::is_in_service()) {
        return nullptr;
    }
    const ObjectId id = instance_of(table->rd_id);
    if (catalog::awaits_reshaping(id) && catalog::uses_triggers(id)) {
        leave_to_comparison(id);
        return nullptr;
    }
    std::optional<catalog::Instance> instance = catalog::find_instance(id);
    if (!instance || !catalog::uses_triggers(instance->id)) {
        return nullptr;
    }
    watched.push_back(instance->change_table);
    const pg::OpenRelation changes(instance->change_table, RowExclusiveLock);
    ChangeLayout layout(*instance, changes);
    auto* route = pg::make<Route>(Route{std::move(*instance), std::move(layout), {}, pg::compat::file_number(changes)});
    map_columns(*route, table);
    return route;
}

void note_write_during_restore(Oid table) {
    if (const ObjectId id = catalog::is_being_restored() ? instance_of(table) : 0; id != 0) {
        catalog::mark_stale(id, catalog::written_during_restore);
    }
}

} // namespace

ObjectId instance_of(Oid table) {
    const List* lineage = lcons_oid(table, get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL);
    Vector<ObjectId> ids;
    for (int i = list_length(lineage) - 1; i >= 0; --i) {
        if (const ObjectId id = catalog::find_user(list_nth_oid(lineage, i), catalog::role::source); id != 0) {
            ids.push_back(id);
        }
    }
    if (ids.size() > 1) {
        for (const ObjectId id : ids) {
            if (catalog::uses_triggers(id)) {
                return id;
            }
        }
    }
    return ids.empty() ? 0 : ids.front();
}

const Route* route_from(Relation table) {
    const auto build = [table](Vector<Oid>& watched) { return build_route(table, watched); };
    const Route* route = routes.get(table->rd_id, build);
    if (route == nullptr) {
        note_write_during_restore(table->rd_id);
        return nullptr;
    }
    // Taking the lock may show that the change table has been altered.
    LockRelationOid(route->instance.change_table, RowExclusiveLock);
    route = routes.get(table->rd_id, build);
    if (route != nullptr && !route->fits) {
        catalog::mark_stale(route->instance.id, "its columns changed while event triggers were off");
        return nullptr;
    }
    if (route != nullptr && is_suspended(route->instance.id)) {
        catalog::mark_stale(route->instance.id, "it was written while its key had no constraint");
        return nullptr;
    }
    return route;
}

} // namespace cdc::capture
