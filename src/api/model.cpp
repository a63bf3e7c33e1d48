// SQL functions that declare and rebuild models, transforms and cubes.
#include "transform/declare/describe.hpp"
#include "api/names.hpp"
#include "control/models/lifecycle.hpp"
#include "model/declare/declare.hpp"
#include "model/dimension/description.hpp"
#include "model/vault/generate.hpp"
#include "model/vault/sources.hpp"
#include "pg/function.hpp"
#include "control/schedule/on_demand.hpp"
#include "worker/wake.hpp"

extern "C" {
#include "utils/array.h"
}

namespace cdc::api {
namespace {

model::Request request_of(const pg::Call& call, const char* kind) {
    pg::require_read_committed(text("{}()", get_func_name(call.info()->flinfo->fn_oid)).c_str());
    model::Request request{kind, call.get<String>("name"), call.optional<Oid>("source").value_or(InvalidOid)};
    for (const auto& [name, value] : call.values()) {
        request.arguments.set(name, value);
    }
    worker::wake_at_commit();
    return request;
}

Datum declare_model(const pg::Call& call, const char* kind) {
    return call.result(control::declare_model(request_of(call, kind)).name);
}

Datum hash_parts(const pg::Call& call, model::Cell (*hash)(model::Cells, model::HashProfile)) {
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    deconstruct_array(DatumGetArrayTypeP(call.at(0)), TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
    const model::Cells parts = model::make_cells(count);
    for (int i = 0; i < count; ++i) {
        parts[i] = {values[i], nulls[i]};
    }
    const model::Cell result = hash(parts, model::hash_profile(pg::from_datum<String>(call.at(1))));
    return call.result({BYTEAOID, result.value, result.isnull});
}

} // namespace

CDC_FUNCTION(cdc_create_dimension) {
    return declare_model(call, "dimension");
}

CDC_FUNCTION(cdc_create_date_dimension) {
    return declare_model(call, "date dimension");
}

CDC_FUNCTION(cdc_create_hierarchy) {
    return declare_model(call, "hierarchy");
}

CDC_FUNCTION(cdc_create_fact) {
    return declare_model(call, "fact");
}

CDC_FUNCTION(cdc_create_hub) {
    return declare_model(call, "hub");
}

CDC_FUNCTION(cdc_create_link) {
    return declare_model(call, "link");
}

CDC_FUNCTION(cdc_create_satellite) {
    return declare_model(call, "satellite");
}

CDC_FUNCTION(cdc_create_pit) {
    return declare_model(call, "pit");
}

CDC_FUNCTION(cdc_create_bridge) {
    return declare_model(call, "bridge");
}

CDC_FUNCTION(cdc_create_cube) {
    return declare_model(call, catalog::kind::cube);
}

CDC_FUNCTION(cdc_create_transform) {
    return declare_model(call, catalog::kind::transform);
}

CDC_FUNCTION(cdc_create_check) {
    return declare_model(call, catalog::kind::check);
}

CDC_FUNCTION(cdc_explain) {
    const pg::ResultSet lines(call);
    for (const String& line : transform::explain_object(find_named(call.get<String>("name")))) {
        lines.add({line});
    }
    return Datum{};
}

CDC_FUNCTION(cdc_add_source) {
    return call.result(model::add_source(request_of(call, "")).name);
}

CDC_FUNCTION(cdc_add_levels) {
    pg::require_read_committed("cdc_add_levels()");
    const std::optional<Strings> levels = columns_argument(call, "levels");
    if (!levels) {
        pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, "levels must not be NULL");
    }
    model::add_levels(model::named_model(call.get<String>("dimension"), model::dimension_kinds(), GetUserId()),
                      call.get<String>("hierarchy"), *levels);
    return Datum{};
}

CDC_FUNCTION(cdc_generate_vault) {
    const bool is_dry_run = call.get<bool>("dry_run");
    if (!is_dry_run) {
        pg::require_read_committed("cdc_generate_vault()");
        worker::wake_at_commit();
    }
    const pg::ResultSet calls(call);
    Vector<model::Request> requests;
    for (model::Request& request : model::vault_for_schema(pg::parse_identifier(call.get<String>("source_schema")),
                                                           pg::parse_identifier(call.get<String>("target_schema")))) {
        if (call.optional<bool>("allow_publication").value_or(false)) {
            request.arguments.set("allow_publication", true);
        }
        calls.add({model::call_for(request)});
        requests.push_back(model::with_defaults(request));
    }
    if (!is_dry_run) {
        model::declare_together(requests);
    }
    return Datum{};
}

CDC_FUNCTION(cdc_hash_key) {
    return hash_parts(call, model::hash_key);
}

CDC_FUNCTION(cdc_hashdiff) {
    return hash_parts(call, model::hashdiff);
}

CDC_FUNCTION(cdc_rebuild) {
    pg::require_read_committed("cdc_rebuild()");
    const catalog::Object object = find_named(call.get<String>("name"));
    const int64 written = (object.kind == catalog::kind::sink ? control::rebuild_sink : control::rebuild_model)(object);
    worker::wake_at_commit();
    return call.result(written);
}

} // namespace cdc::api
