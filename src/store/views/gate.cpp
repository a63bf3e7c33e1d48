#include "store/views/gate.hpp"

#include "catalog/cursor.hpp"
#include "generated/ddl_locks.hpp"
#include "pg/error.hpp"
#include "store/views/objects.hpp"
#include "catalog/relations.hpp"

namespace cdc::store {
namespace {

// The loaded tables that have a gate, each with whether a snapshot may be older than the end of its load, which has
// written its row of cdc.instances.
Vector<pg::Row> gates_of_loaded_tables() {
    return catalog::query(R"(
        SELECT DISTINCT object_id,
               EXISTS (SELECT FROM pg_stat_activity a
                       WHERE datname = current_database() AND pid <> pg_backend_pid() AND age(a.backend_xmin) >= age(i.xmin))
        FROM pg_depend d JOIN pg_rewrite w ON (w.tableoid, w.oid) = (d.classid, d.objid)
             JOIN cdc.relations r ON r.relation = w.ev_class AND r.role <> 'source'
             JOIN cdc.instances i USING (object_id) JOIN cdc.cursors USING (object_id)
        WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = to_regprocedure('cdc.is_loaded(int)'))");
}

bool try_lock_applied_views(ObjectId table) {
    const auto try_lock = [&](const char* view_role) {
        const Oid view = catalog::find_relation(table, view_role);
        return view == InvalidOid || ConditionalLockRelationOid(view, AccessExclusiveLock);
    };
    return catalog::try_lock_object(table) && try_lock(role::current_view) && try_lock(role::history_view);
}

} // namespace

Sql gated(const catalog::Object& table, const Sql& query) {
    return table.due && !catalog::read_cursor(table.id)
               ? sql("SELECT * FROM ({query}) v WHERE cdc.is_loaded({instance})",
                     {{"query", query}, {"instance", table.id}})
               : query;
}

void note_end_of_load(ObjectId table) {
    catalog::execute("UPDATE cdc.instances SET start_lsn = start_lsn WHERE object_id = $1", {table});
}

void lift_unneeded_gates() {
    for (const pg::Row& row : gates_of_loaded_tables()) {
        // One table's failure holds up no other, and a lock that was refused releases those before it.
        pg::attempt([id = row.get<int32>(0), is_needed = row.get<bool>(1)] {
            if (is_needed || !pg::acts_for(catalog::owner_of(catalog::get_object(id))) || !try_lock_applied_views(id)) {
                pg::fail(ERRCODE_LOCK_NOT_AVAILABLE, "the views are in use");
            }
            refresh_applied_views(catalog::get_object(id), catalog::get_instance(id));
        });
    }
}

void lift_gates(ObjectId table) {
    for (const pg::Row& row : gates_of_loaded_tables()) {
        if (const auto id = row.get<int32>(0); table == 0 || id == table) {
            generated::lock_relations_for_ddl(id);
            refresh_applied_views(catalog::get_object(id), catalog::get_instance(id));
        }
    }
}

} // namespace cdc::store
