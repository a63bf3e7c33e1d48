// Starting and ending capture.
#include "store/lifecycle/enable.hpp"

#include "api/names.hpp"
#include "control/admin/manage.hpp"
#include "store/lifecycle/enable_schema.hpp"
#include "store/lifecycle/uncaptured.hpp"
#include "store/schema/task.hpp"
#include "worker/wake.hpp"
#include "store/schema/method.hpp"
#include "control/ddl/commit_step.hpp"

namespace cdc::api {

namespace {

store::EnableRequest request_of(const pg::Call& call) {
    return {.source = call.optional<Oid>("source").value_or(InvalidOid),
            .capture_instance = call.optional<String>("capture_instance"),
            .key_columns = columns_argument(call, "key_columns"),
            .index_name = call.optional<String>("index_name"),
            .captured_columns = columns_argument(call, "captured_columns"),
            .excluded_columns = columns_argument(call, "excluded_columns").value_or(Strings()),
            .ignore_changes_to = columns_argument(call, "ignore_changes_to").value_or(Strings()),
            .role_name = call.optional<String>("role_name"),
            .tablespace = call.optional<String>("tablespace"),
            .task = call.get<String>("task"),
            .view_name = call.optional<String>("view_name"),
            .history = call.get<bool>("history"),
            .live_views = call.get<bool>("live_views"),
            .supports_net_changes = call.get<bool>("supports_net_changes"),
            .retention = call.optional<Interval>("retention"),
            .history_retention = call.optional<Interval>("history_retention"),
            .capture = store::method_named(call.get<String>("capture")).name(),
            .initial_load = call.get<String>("initial_load"),
            .row_security = call.optional<bool>("row_security").value_or(true),
            .allow_publication = call.optional<bool>("allow_publication").value_or(false),
            .on_partition_drop = call.optional<String>("on_partition_drop").value_or("delete")};
}

// A schema's name as it is, or else as SQL would fold it.
Oid schema_argument(const pg::Call& call) {
    const auto name = call.get<String>("schema_name");
    const Oid schema = get_namespace_oid(name.c_str(), true);
    return schema != InvalidOid ? schema : get_namespace_oid(pg::parse_identifier(name).c_str(), false);
}

// The tables need not exist yet.
std::optional<Strings> except_tables_argument(const pg::Call& call, Oid schema) {
    std::optional<Strings> names = call.optional<Strings>("except_tables");
    for (String& name : names ? std::span(names->data(), names->size()) : std::span<String>()) {
        const Strings parts = pg::parse_name(name);
        if (parts.size() > 2 || (parts.size() == 2 && parts.front() != get_namespace_name(schema))) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("except_tables names {}, which is not in schema {}", name, get_namespace_name(schema)));
        }
        name = parts.back();
    }
    return names;
}

} // namespace

CDC_FUNCTION(cdc_enable_table) {
    pg::require_read_committed("cdc_enable_table()");
    call.get<Oid>("source"); // refuses NULL, which request_of() lets pass for the sake of cdc_enable_schema
    worker::wake_at_commit();
    const store::EnableRequest request = request_of(call);
    control::settle_before_enabling(request.source, request.capture_instance);
    return call.result(store::enable_table(request).name);
}

CDC_FUNCTION(cdc_enable_schema) {
    pg::require_read_committed("cdc_enable_schema()");
    worker::wake_at_commit();
    const pg::ResultSet rows(call);
    const Oid schema = schema_argument(call);
    const store::SchemaRequest request{schema, request_of(call), call.optional<bool>("follow"),
                                       except_tables_argument(call, schema)};
    for (const store::SchemaOutcome& outcome : store::enable_schema(request)) {
        rows.add({pg::Reference{outcome.source}, outcome.capture_instance, outcome.skipped});
    }
    return Datum{};
}

CDC_FUNCTION(cdc_uncaptured_rows) {
    const pg::ResultSet rows(call);
    store::for_each_uncaptured_table([&](Oid table, const String& reason) {
        rows.add({pg::Reference{table}, reason});
    });
    return Datum{};
}

CDC_FUNCTION(cdc_disable_table) {
    pg::require_read_committed("cdc_disable_table()");
    control::disable_table(own_table_argument(call, "disable"), call.get<bool>("keep_history"));
    return Datum{};
}

CDC_FUNCTION(cdc_enable_db) {
    pg::require_read_committed("cdc_enable_db()");
    worker::wake_at_commit();
    store::task_to_join(store::default_task);
    return Datum{};
}

CDC_FUNCTION(cdc_disable_db) {
    pg::require_read_committed("cdc_disable_db()");
    control::disable_database();
    return Datum{};
}

CDC_FUNCTION(cdc_create_task) {
    pg::require_read_committed("cdc_create_task()");
    worker::wake_at_commit();
    const std::optional<pg::Value> suffixes = call.value("suffixes");
    const store::TaskRequest request{.name = call.get<String>("name"),
                                     .schema_name = call.optional<String>("schema_name"),
                                     .internal_schema = call.optional<String>("internal_schema"),
                                     .prefix = call.get<String>("prefix"),
                                     .apply_interval = call.get<Interval>("apply_interval"),
                                     .compare_interval = call.get<Interval>("compare_interval"),
                                     .suffixes =
                                         suffixes ? catalog::Options::from_jsonb(suffixes->datum) : catalog::Options()};
    return call.result(store::create_task(request, call.optional<bool>("replace").value_or(false)).name);
}

} // namespace cdc::api
