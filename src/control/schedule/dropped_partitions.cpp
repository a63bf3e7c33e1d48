#include "control/schedule/dropped_partitions.hpp"

#include "catalog/cursor.hpp"
#include "catalog/object.hpp"
#include "store/load/forget_rows.hpp"
#include "store/schema/marks.hpp"
#include "store/undo/revert.hpp"

namespace cdc::control {

// A model that has yet to be filled is like one that is created later, and doesn't get the rows.
bool forget_dropped_partitions(const catalog::Instance& instance, store::Pace pace) {
    if (!instance.enabled || store::marks_to_forget(instance.id).empty()) {
        return false;
    }
    store::ReadThrough read{catalog::read_cursor(instance.id).value_or(catalog::Cursor{}).lsn, last_lsn};
    for (const ObjectId id : catalog::dependents_of(instance.id)) {
        const std::optional<catalog::Object> reader = catalog::find_object(id);
        if (const std::optional<catalog::Cursor> cursor = catalog::read_cursor(id);
            reader && reader->is_model() && cursor) {
            read.by_models = std::min(read.by_models, cursor->lsn);
        }
    }
    return store::forget_partitions(instance, read, pace, [&](const Sql& keys) {
        store::mark_key_changes(instance, {.query = keys, .is_partition = true});
    });
}

} // namespace cdc::control
