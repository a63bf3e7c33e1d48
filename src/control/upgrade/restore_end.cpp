#include "control/upgrade/restore_end.hpp"

#include "control/upgrade/regenerate.hpp"
#include "catalog/cursor.hpp"
#include "catalog/restore.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/load/compare.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/triggers.hpp"

extern "C" {
#include "catalog/dependency.h"
}

namespace cdc::control {
namespace {

// Writers who began before the catalog was restored could leave no stale mark, so their rows must be seen here.
void wait_for_writers(Oid source) {
    for (const Oid leaf : pg::leaves_of(source, AccessShareLock)) {
        LOCKTAG tag;
        SET_LOCKTAG_RELATION(tag, MyDatabaseId, leaf);
        WaitForLockers(tag, ShareLock, false);
    }
}

// Until the restore made its triggers, nothing could see a write, so only comparing tells. The restore's own rows
// may have left marks, where a partition was filled after its parent had its trigger.
void check_for_writes(const catalog::Instance& instance) {
    pg::dry_run([&] { wait_for_writers(instance.source); });
    catalog::execute("DELETE FROM cdc.stale_marks WHERE object_id = $1 AND reason = $2",
                     {instance.id, catalog::written_during_restore});
    bool differs = false;
    if (catalog::read_cursor(instance.id) && !catalog::is_stale(instance.id, SnapshotSelf)) {
        pg::dry_run([&] { differs = store::differs_from_source(instance); });
    }
    if (differs) {
        catalog::mark_stale(instance.id, catalog::written_during_restore);
    }
}

void finish_table(ObjectId id, bool was_open_to_others) {
    store::follow_row_security(id);
    if (!catalog::uses_triggers(id)) {
        return;
    }
    const catalog::Instance instance = catalog::get_instance(id);
    // The rows of an extension's table come from the extension's script, and its triggers from nowhere.
    const bool is_of_extension = getExtensionOfObject(RelationRelationId, instance.source) != InvalidOid;
    if (is_of_extension) {
        store::install_triggers(instance, instance.source, false);
    }
    if (was_open_to_others || is_of_extension) {
        check_for_writes(instance);
    }
}

} // namespace

void finish_restore() {
    if (!catalog::version_conflict().empty()) {
        return;
    }
    upgrade_outdated();
    const bool is_one_transaction =
        pg::OpenRelation(catalog::relation("restored"), NoLock)->rd_createSubid != InvalidSubTransactionId;
    for (const catalog::Object& table : catalog::objects_of_kind(catalog::kind::table)) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        if (const ErrorData* error = pg::attempt([&] { finish_table(table.id, !is_one_transaction); })) {
            // The message may quote a row, and readers whom row security restricts see a stale mark's reason.
            pg::report(WARNING, error->sqlerrcode, text("could not check {}: {}", table.display(), error->message));
            catalog::mark_stale(table.id, "it could not be checked after a restore");
        }
    }
}

} // namespace cdc::control
