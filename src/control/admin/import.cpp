#include "control/admin/import.hpp"

#include "catalog/sink_marks.hpp"
#include "transform/keep/keep.hpp"
#include "catalog/admin_log.hpp"
#include "catalog/lifecycle.hpp"
#include "model/engine/basis.hpp"
#include "store/import/import.hpp"

namespace cdc::control {
namespace {

Vector<catalog::Object> models_reading(ObjectId table) {
    Vector<catalog::Object> models;
    for (const ObjectId id : catalog::dependents_of(table)) {
        if (std::optional<catalog::Object> reader = catalog::find_object(id); reader && reader->is_model()) {
            models.push_back(std::move(*reader));
        }
    }
    return models;
}

} // namespace

// A model with a new basis is recomputed at its next apply, and has the models that are built on it start over.
int64 import_history(const catalog::Object& table, Oid relation, const store::PeriodNames& names) {
    catalog::require_owner(table);
    catalog::lock_listed([&] {
        Set<ObjectId> ids{table.id};
        for (const catalog::Object& model : models_reading(table.id)) {
            ids.insert(model.id);
        }
        return ids;
    });
    const int64 versions = store::import_history(catalog::reread(table), relation, names);
    if (versions == 0) {
        return 0;
    }
    catalog::ship_again(table.id, catalog::SinkMark::Action::copy);
    for (catalog::Object& model : models_reading(table.id)) {
        if (model.is_transform()) {
            transform::outdate(model);
            continue;
        }
        model::outdate_basis(model);
        model.due = true;
        catalog::update_object(model);
    }
    catalog::log_admin_call("cdc_import_history", table.name);
    return versions;
}

} // namespace cdc::control
