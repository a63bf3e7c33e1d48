#include "control/models/lifecycle.hpp"

#include "catalog/lifecycle.hpp"
#include "catalog/restore.hpp"
#include "control/models/model_ops.hpp"
#include "control/models/restate.hpp"
#include "pg/error.hpp"
#include "control/models/comments.hpp"
#include "model/dimension/stand_ins.hpp"
#include "model/engine/foreign_keys.hpp"
#include "model/dimension/description.hpp"
#include "model/kind/kinds.hpp"
#include "model/declare/declare.hpp"
#include "catalog/cursor.hpp"
#include "model/fact/references.hpp"

namespace cdc::control {
namespace {

int64 rebuild_as_owner(const catalog::Object& model) {
    const pg::RunAs owner(catalog::owner_of(model));
    return ops_of(model).rebuild(model);
}

// The model that a request is about to replace, locked.
std::optional<catalog::Object> replaced_by(const model::Request& request) {
    const std::optional<catalog::Object> model =
        request.arguments.flag("replace") ? catalog::find_object(model::object_name(model::table_name(request.name)))
                                          : std::nullopt;
    if (!model || model->kind != request.kind) {
        return std::nullopt;
    }
    catalog::require_owner(*model);
    return catalog::lock_with_dependencies(*model);
}

// What a declaration determines beside the model's rows and columns. A replaced fact that is yet to be recomputed may
// have the keys of another dimension.
void complete(ObjectId id) {
    const catalog::Object model = catalog::get_object(id);
    if (contains(model::dimension_kinds(), model.kind)) {
        model::conform_stand_ins(model);
    } else if (model.kind == model::fact_kind.name) {
        if (!catalog::read_cursor(id) || !model.last_error.empty() || model::has_forgotten_rows(model)) {
            settle_orphans(model);
        }
        model::add_wanted_keys(model);
    }
}

} // namespace

catalog::Object declare_model(const model::Request& request) {
    catalog::put_in_service();
    const std::optional<catalog::Object> before = replaced_by(request);
    const Vector<ObjectId> read_before = before ? catalog::dependencies_of(before->id) : Vector<ObjectId>();
    const bool is_new = !catalog::find_object(model::object_name(model::table_name(request.name)));
    const Vector<CopiedComment> comments = before ? copied_comments(*before) : Vector<CopiedComment>();
    catalog::Object declared = ops_of_kind(request.kind).declare(request);
    const bool is_unchanged =
        before && before->definition == declared.definition && model::is_sound(*before, read_before);
    if (is_new || (before && !is_unchanged)) {
        complete(declared.id);
        copy_comments(catalog::get_object(declared.id), comments);
    }
    if (request.arguments.flag("replace") && !is_unchanged) {
        restate_readers(declared);
    }
    return declared;
}

int64 rebuild_model(const catalog::Object& object) {
    catalog::require_owner(object);
    if (!object.is_model()) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a model", object.display()));
    }
    catalog::hold_tables(object.id);
    const int64 written = rebuild_as_owner(catalog::lock_with_dependencies(object));
    complete(object.id);
    copy_comments(catalog::get_object(object.id));
    restate_readers(object);
    return written;
}

} // namespace cdc::control
