#include "control/admin/import.hpp"

#include "catalog/sink_marks.hpp"
#include "transform/keep/readers.hpp"
#include "catalog/admin_log.hpp"
#include "catalog/lifecycle.hpp"
#include "store/import/import.hpp"

namespace cdc::control {

// The table's models and transforms are recomputed at their next apply, and so are those that are built on them.
int64 import_history(const catalog::Object& table, Oid relation, const store::PeriodNames& names) {
    catalog::require_owner(table);
    catalog::lock_listed([&] {
        Set<ObjectId> ids{table.id};
        for (const ObjectId id : catalog::dependents_of(table.id)) {
            if (const std::optional<catalog::Object> reader = catalog::find_object(id); reader && reader->is_model()) {
                ids.insert(id);
            }
        }
        return ids;
    });
    const int64 versions = store::import_history(catalog::reread(table), relation, names);
    if (versions == 0) {
        return 0;
    }
    catalog::ship_again(table.id, catalog::SinkMark::Action::copy);
    transform::outdate_readers(table.id);
    catalog::log_admin_call("cdc_import_history", table.name);
    return versions;
}

} // namespace cdc::control
