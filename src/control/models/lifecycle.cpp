#include "control/models/lifecycle.hpp"

#include "catalog/lifecycle.hpp"
#include "catalog/restore.hpp"
#include "control/models/model_ops.hpp"
#include "control/models/restate.hpp"
#include "pg/error.hpp"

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

} // namespace

catalog::Object declare_model(const model::Request& request) {
    catalog::put_in_service();
    const std::optional<catalog::Object> before = replaced_by(request);
    const Vector<ObjectId> read_before = before ? catalog::dependencies_of(before->id) : Vector<ObjectId>();
    catalog::Object declared = ops_of_kind(request.kind).declare(request);
    const bool is_unchanged =
        before && before->definition == declared.definition && model::is_sound(*before, read_before);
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
    restate_readers(object);
    return written;
}

} // namespace cdc::control
