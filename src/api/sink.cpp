// Sinks.
#include "pg/function.hpp"
#include "pg/query.hpp"
#include "sink/declare/declare.hpp"
#include "worker/wake.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_create_sink) {
    pg::require_read_committed("cdc_create_sink()");
    const std::optional<pg::Value> distribute_by = call.value("distribute_by");
    const catalog::Object sink = sink::declare(
        {.name = call.get<String>("name"),
         .server = call.get<String>("server"),
         .sources = call.get<Strings>("sources"),
         .target_schema = call.get<String>("target_schema"),
         .origin = call.get<String>("origin"),
         .distribute_by = distribute_by ? catalog::Options::from_jsonb(distribute_by->datum) : catalog::Options(),
         .replace = call.optional<bool>("replace").value_or(false)});
    worker::wake_at_commit();
    return call.result(sink.name);
}

} // namespace cdc::api
