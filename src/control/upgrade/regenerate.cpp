#include "control/upgrade/regenerate.hpp"

#include "catalog/relations.hpp"
#include "model/engine/table.hpp"
#include "pg/error.hpp"
#include "generated/ddl_locks.hpp"
#include "store/views/objects.hpp"
#include "control/models/model_ops.hpp"
#include "store/schema/task.hpp"
#include "generated/truncation.hpp"
#include "store/schema/prior_key.hpp"
#include "store/schema/stored_versions.hpp"
#include "store/ddl/ddl_log.hpp"
#include "pg/memory.hpp"
#include "control/models/comments.hpp"
#include "model/engine/internal_tables.hpp"

namespace cdc::control {
namespace {

bool has_views(ObjectId object) {
    const Vector<catalog::RelationUse> uses = catalog::relations_of(object);
    return std::any_of(uses.begin(), uses.end(), [](const catalog::RelationUse& use) {
        return use.is_generated() && get_rel_relkind(use.relation) == RELKIND_VIEW;
    });
}

// A model whose source has lost a column has no plan. That is its owner's to mend, and must not hold up the update.
void regenerate_model(catalog::Object model) {
    const ErrorData* error = pg::attempt([&] {
        const pg::RunAs owner(catalog::owner_of(model));
        model::refresh_views(model::Plan(model));
    });
    if (error != nullptr) {
        pg::report(WARNING, error->sqlerrcode, text("{} keeps its old views: {}", model.display(), error->message),
                   {.hint = "Declare it again with replace => true."});
    }
}

void upgrade(catalog::Object object) {
    if (object.is_model()) {
        ops_of(object).upgrade(object);
        model::move_internal_tables(object.id);
    } else if (object.kind == catalog::kind::task) {
        store::note_shared_schemas(object);
    } else if (object.kind == catalog::kind::table) {
        object.options.set("row_security", true);
        catalog::update_object(object);
        generated::lock_relations_for_ddl(object.id);
        const catalog::Instance instance = catalog::get_instance(object.id);
        store::add_offsets_column(instance);
        store::begin_prior_key(instance);
        store::trim_ddl_log(object.id);
    }
    for (const catalog::RelationUse& use : catalog::relations_of(object.id)) {
        if (use.is_generated() && !object.serves_jobs()) {
            generated::watch_truncation(use.relation);
        }
    }
    catalog::set_up_to_date(object.id);
}

} // namespace

void regenerate(const catalog::Object& object) {
    if (catalog::is_outdated(object.id)) {
        generated::lock_object_for_ddl(object.id);
        upgrade(catalog::get_object(object.id));
        copy_comments(catalog::get_object(object.id));
    }
    if (!has_views(object.id) || object.is_transform()) {
        return;
    }
    generated::lock_relations_for_ddl(object.id);
    if (object.is_model()) {
        regenerate_model(catalog::get_object(object.id));
    } else {
        store::refresh_views(catalog::get_object(object.id), catalog::get_instance(object.id));
    }
}

void upgrade_outdated() {
    for (const catalog::Object& object : catalog::outdated_objects()) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        if (const ErrorData* error = pg::attempt([&] { regenerate(object); })) {
            pg::report(WARNING, error->sqlerrcode,
                       text("{} is still to be upgraded: {}", object.display(), error->message),
                       {.hint = "The next apply tries again."});
        }
    }
}

} // namespace cdc::control
