#include "control/ddl/followed_ddl.hpp"

#include "capture/route.hpp"
#include "catalog/relations.hpp"
#include "store/lifecycle/disable.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/following.hpp"
#include "store/lifecycle/skipped_tables.hpp"

extern "C" {
#include "catalog/pg_namespace.h"
}

namespace cdc::control {
namespace {

// A partition is captured with its parent, so one that was captured as a new table keeps only the history so far.
// The note lets that history go on if the parent takes the partition's name.
void before_attaching(Oid parent, Oid partition) {
    if ((store::is_captured(partition) || store::is_interrupted(partition)) && store::is_followed_table(partition) &&
        pg::acts_for(pg::owner_of(partition)) &&
        (capture::instance_of(parent) != 0 || store::is_followed_schema(get_rel_namespace(parent)))) {
        LockRelationOid(parent, ShareUpdateExclusiveLock); // before the partition, as the command will
        store::stop_capture(catalog::find_user(partition, catalog::role::source));
        store::note_skip(partition, {"it is a partition", store::at_next_ddl});
    }
}

// The command has yet to check the user's rights. It fails before it commits anything if they are lacking.
void before_partition_move(const AlterTableStmt& alter) {
    const auto* action = static_cast<AlterTableCmd*>(linitial(alter.cmds));
    if (action->subtype != AT_AttachPartition && action->subtype != AT_DetachPartition) {
        return;
    }
    const Oid parent = RangeVarGetRelid(alter.relation, NoLock, true);
    const Oid partition = RangeVarGetRelid(castNode(PartitionCmd, action->def)->name, NoLock, true);
    if (get_rel_relkind(parent) != RELKIND_PARTITIONED_TABLE || partition == InvalidOid ||
        !pg::acts_for(pg::owner_of(parent))) {
        return;
    }
    if (action->subtype == AT_AttachPartition) {
        before_attaching(parent, partition);
    } else if (!store::is_captured(partition)) {
        // A detached partition is usually on its way out, and a store of its own would keep the rows that were meant to
        // go.
        store::leave_uncaptured(partition, "it was detached from a partitioned table");
    }
}

} // namespace

void forget_dropped_in_followed_schemas() {
    if (!store::has_followed_schemas()) {
        return;
    }
    for (const pg::Row& row : catalog::query(R"(
            SELECT classid, objid, object_name FROM pg_event_trigger_dropped_objects()
            WHERE object_type IN ('schema', 'table', 'foreign table') AND NOT is_temporary)")) {
        row.get<Oid>(0) == NamespaceRelationId ? store::end_following(row.get<String>(2))
                                               : store::clear_skip(row.get<Oid>(1));
    }
}

bool on_event_in_followed_schemas(StringView event, Node* statement) {
    if (!store::has_followed_schemas()) {
        return false;
    }
    const auto* rename = reinterpret_cast<RenameStmt*>(statement);
    if (event == "ddl_command_start" && IsA(statement, AlterTableStmt)) {
        before_partition_move(*castNode(AlterTableStmt, statement));
    } else if (event == "ddl_command_end" && IsA(statement, RenameStmt) && rename->renameType == OBJECT_SCHEMA) {
        store::rename_followed_schema(rename->subname, rename->newname);
    }
    return event == "ddl_command_end";
}

} // namespace cdc::control
