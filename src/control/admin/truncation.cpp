#include "control/admin/truncation.hpp"

#include "generated/row_marks.hpp"
#include "transform/keep/keep.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "generated/ddl_locks.hpp"
#include "model/declare/declare.hpp"
#include "pg/ddl.hpp"
#include "pg/error.hpp"
#include "store/schema/shared_values.hpp"

namespace cdc::control {
namespace {

void note_truncated_store(const catalog::Object& table, const catalog::RelationUse& use) {
    if (use.role == catalog::role::table && catalog::transform_of(table.id) == 0) {
        store::close_runs(catalog::get_instance(table.id));
        catalog::mark_stale(table.id, "its current table was truncated");
        return;
    }
    const bool is_changes = use.role == catalog::role::changes;
    pg::fail(ERRCODE_OBJECT_IN_USE,
             text("cannot truncate {}: it holds the {} of {}", pg::display_name(use.relation),
                  is_changes ? "changes" : "history", table.display()),
             {.hint = text("To free the space, shorten {} with cdc_alter and call cdc_cleanup().",
                           is_changes ? "retention" : "history_retention")});
}

void note_truncated_model(ObjectId id) {
    generated::lock_object_for_ddl(id);
    catalog::note_new_state(id);
    if (const catalog::Object object = catalog::get_object(id); object.kind == catalog::kind::cube) {
        catalog::delete_cursor(id);
    } else if (object.is_transform()) {
        transform::outdate(object);
    } else {
        model::start_over(object);
    }
}

} // namespace

void note_truncation(Oid table) {
    generated::note_rewrite(table);
    for (const catalog::RelationUse& use :
         pg::is_generating ? Vector<catalog::RelationUse>() : catalog::uses_of(table)) {
        const catalog::Object object = catalog::get_object(use.object);
        if (use.is_generated() && object.kind == catalog::kind::table) {
            note_truncated_store(object, use);
        } else if (use.is_generated() && object.is_model()) {
            note_truncated_model(object.id);
        }
    }
}

} // namespace cdc::control
