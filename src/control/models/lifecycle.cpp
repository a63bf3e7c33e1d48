#include "control/models/lifecycle.hpp"

#include "catalog/lifecycle.hpp"
#include "control/models/model_ops.hpp"
#include "control/models/restate.hpp"
#include "pg/error.hpp"

namespace cdc::control {
namespace {

int64 rebuild_as_owner(const catalog::Object& model) {
    const pg::RunAs owner(catalog::owner_of(model));
    return ops_of(model).rebuild(model);
}

} // namespace

catalog::Object declare_model(const model::Request& request) {
    catalog::Object declared = ops_of_kind(request.kind).declare(request);
    if (request.arguments.flag("replace")) {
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
