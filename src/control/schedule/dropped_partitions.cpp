#include "control/schedule/dropped_partitions.hpp"

#include "catalog/cursor.hpp"
#include "catalog/object.hpp"
#include "store/load/forget_rows.hpp"
#include "store/schema/marks.hpp"
#include "store/undo/revert.hpp"
#include "transform/keep/keep.hpp"

namespace cdc::control {

// A model that has yet to be filled is like one that is created later, and doesn't get the rows.
bool forget_dropped_partitions(const catalog::Instance& instance, store::Pace pace) {
    if (!instance.enabled || store::marks_to_forget(instance.id).empty()) {
        return false;
    }
    store::ReadThrough read{catalog::read_cursor(instance.id).value_or(catalog::Cursor{}).lsn, last_lsn};
    for (const ObjectId id : catalog::dependents_of(instance.id)) {
        const std::optional<catalog::Object> reader = catalog::find_object(id);
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(id);
        if (reader && reader->is_model() && cursor) {
            read.by_models = std::min(read.by_models, cursor->lsn);
        }
    }
    const std::size_t marks = store::marks_to_forget(instance.id).size();
    const bool has_more = store::forget_partitions(instance, read, pace, [&](const Sql& keys) {
        store::mark_key_changes(instance, {.query = keys, .is_partition = true});
    });

    // A transform equals its query over what the table has, so it loses what came from those rows.
    if (store::marks_to_forget(instance.id).size() < marks) {
        for (const ObjectId id : catalog::dependents_of(instance.id)) {
            if (const std::optional<catalog::Object> reader = catalog::find_object(id);
                reader && reader->is_transform()) {
                catalog::lock_object(id);
                transform::outdate(*reader);
            }
        }
    }
    return has_more;
}

} // namespace cdc::control
