#include "model/kind/kinds.hpp"

#include "model/input/captured_origin.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

const Kind* find_kind(const catalog::Object& model) {
    for (const Kind* kind : {&dimension_kind, &date_dimension_kind, &hierarchy_kind, &hub_kind, &link_kind,
                             &satellite_kind, &pit_kind, &bridge_kind, &fact_kind}) {
        if (model.kind == kind->name) {
            return kind;
        }
    }
    return nullptr;
}

} // namespace

const Kind& kind_of(const catalog::Object& model) {
    const Kind* kind = find_kind(model);
    if (kind == nullptr) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a model", model.display()));
    }
    return *kind;
}

const Origin& origin_of(const catalog::Object& object) {
    if (object.kind == catalog::kind::table) {
        return captured_origin(object);
    }
    const Kind* kind = find_kind(object);
    if (kind == nullptr || kind->origin == nullptr) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} cannot be the source of a model", object.display()),
                 {.hint = "A source is a table, a hub, a link or a satellite."});
    }
    return kind->origin(object);
}

} // namespace cdc::model
