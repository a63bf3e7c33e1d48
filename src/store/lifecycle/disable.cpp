#include "store/lifecycle/disable.hpp"

#include "generated/row_marks.hpp"
#include "generated/ddl_locks.hpp"
#include "generated/generate.hpp"
#include "generated/truncation.hpp"
#include "store/views/objects.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/method.hpp"
#include "store/load/sweep.hpp"
#include "store/load/trigger_gap.hpp"
#include "store/views/gate.hpp"

namespace cdc::store {
namespace {

bool needs_extension(const catalog::RelationUse& use) {
    constexpr std::array roles{role::live_view,  role::live_history_view, role::changes_view,    role::feed_view,
                               role::as_of_type, role::all_changes_type,  role::net_changes_type};
    return contains(roles, use.role) || get_rel_relkind(use.relation) == RELKIND_FOREIGN_TABLE;
}

// Takes the lock that dropping the triggers needs. Another table may replace the source during the wait.
void lock_triggered_source(ObjectId id) {
    Oid locked = InvalidOid;
    while (catalog::uses_triggers(id)) {
        const Oid source = catalog::find_relation(id, catalog::role::source);
        if (source == locked || !pg::relation_exists(source)) {
            return;
        }
        pg::lock_leaves(source, AccessExclusiveLock);
        locked = source;
    }
}

} // namespace

// The instance is read after both waits: whoever held those locks may have changed, disabled or removed it.
bool stop_capture(ObjectId id) {
    lock_triggered_source(id);
    generated::lock_object_for_ddl(id);
    std::optional<catalog::Instance> found = catalog::find_instance(id);
    if (!found) {
        return false;
    }
    catalog::Instance& instance = *found;
    const bool was_enabled = instance.enabled;
    if (was_enabled) {
        method_of(instance).detach(instance);
        instance.enabled = false;
        catalog::note_new_state(id);
        keep_trigger_gap(instance);
        begin_gap(instance, Gap::whole_table);
    }
    catalog::save_instance(instance);
    // The marks of partitions that are still to be forgotten stay, to be followed when capture is resumed.
    pg::relation_exists(instance.source) ? clear_marks_to_compare(id)
                                         : catalog::clear_stale_marks(id, pg::LatestSnapshot());
    Sweep::remove(id, Sweep::comparison);
    Sweep::remove(id, Sweep::forgetting);
    return was_enabled;
}

void remove_object(const catalog::Object& object, bool drop_data, bool cascade) {
    if (object.kind == catalog::kind::table && !drop_data) {
        lift_gates(object.id);
    }
    Vector<catalog::RelationUse> doomed;
    for (catalog::RelationUse& use : catalog::relations_of(object.id)) {
        const bool holds_no_data =
            object.kind == catalog::kind::file_format || (object.kind == catalog::kind::table && needs_extension(use));
        if (use.is_generated() && (drop_data || holds_no_data)) {
            doomed.push_back(std::move(use));
        } else if (use.is_generated()) {
            generated::unwatch_truncation(use.relation);
            generated::stop_marking_rows(use.relation);
        }
    }
    generated::drop_relations(doomed, cascade);
    catalog::delete_object(object.id);
}

} // namespace cdc::store
