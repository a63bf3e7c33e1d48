// SQL functions for files, flows, workflows and jobs.
#include "job/declare/declare.hpp"
#include "job/flow/file_target.hpp"
#include "job/context/options.hpp"
#include "job/file/reader.hpp"
#include "job/flow/template_table.hpp"
#include "job/context/variables.hpp"
#include "pg/transactions.hpp"
#include "worker/job_process.hpp"
#include "worker/wake.hpp"
#include "job/context/identity.hpp"

namespace cdc::api {
namespace {

Datum declare_from(const pg::Call& call, const char* kind, const char* function) {
    pg::require_read_committed(function);
    catalog::Options options;
    for (const job::Option& option : job::options_of(kind)) {
        if (const std::optional<pg::Value> value = call.value(option.name)) {
            options.set(option.name, *value);
        } else if (option.is_required && StringView(option.name) == "search_path") {
            options.set(option.name, namespace_search_path);
        } else if (option.is_required) {
            pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, text("{} must not be NULL", option.name));
        }
    }
    const auto name = call.get<String>("name");
    job::declare(kind, name, options, call.optional<bool>("replace").value_or(false));
    return call.result(name);
}

catalog::Object own_job(const pg::Call& call) {
    catalog::Object job = job::get_named(call.get<String>("name"), catalog::kind::job);
    catalog::require_owner(job);
    job::configuration_for(job, call.optional<String>("configuration").value_or(""));
    return job;
}

job::Request run_request(const pg::Call& call) {
    const std::optional<pg::Value> variables = call.value("variables");
    return {.variables = variables ? std::optional(pg::to_text(JSONBOID, variables->datum)) : std::nullopt,
            .configuration = call.optional<String>("configuration"),
            .trace = call.optional<bool>("trace"),
            .resume = call.get<bool>("resume")};
}

} // namespace

CDC_FUNCTION(cdc_create_file_format) {
    return declare_from(call, catalog::kind::file_format, "cdc_create_file_format()");
}

CDC_FUNCTION(cdc_create_flow) {
    return declare_from(call, catalog::kind::flow, "cdc_create_flow()");
}

CDC_FUNCTION(cdc_create_workflow) {
    return declare_from(call, catalog::kind::workflow, "cdc_create_workflow()");
}

CDC_FUNCTION(cdc_create_configuration) {
    return declare_from(call, catalog::kind::configuration, "cdc_create_configuration()");
}

CDC_FUNCTION(cdc_create_job) {
    worker::wake_at_commit();
    return declare_from(call, catalog::kind::job, "cdc_create_job()");
}

CDC_FUNCTION(cdc_import_table) {
    pg::require_read_committed("cdc_import_table()");
    job::import_table(call.get<Oid>("target"));
    return Datum{};
}

CDC_FUNCTION(cdc_run_job) {
    pg::require_own_transactions(call, "cdc_run_job()");
    PreventCommandDuringRecovery("cdc_run_job()");
    PreventCommandIfReadOnly("cdc_run_job()");
    worker::wake();
    PushActiveSnapshot(GetTransactionSnapshot());
    const catalog::Object job = own_job(call);
    const job::Request request = run_request(call);
    PopActiveSnapshot();
    worker::run_job(job, request);
    return Datum{};
}

CDC_FUNCTION(cdc_start_job) {
    pg::require_read_committed("cdc_start_job()");
    worker::wake_at_commit();
    return call.result(worker::start_job(own_job(call), run_request(call)));
}

CDC_FUNCTION(cdc_variable) {
    return call.result(job::read_variable(pg::from_datum<String>(call.at(0))));
}

CDC_FUNCTION(cdc_set_variable) {
    job::current_variables().set(call.get<String>("name"), call.optional<String>("value"));
    return Datum{};
}

CDC_FUNCTION(cdc_file_rows) {
    return job::next_file_row(call);
}

CDC_FUNCTION(cdc_staged_rows) {
    return job::give_staged_rows(call);
}

CDC_FUNCTION(cdc_is_cut_off) {
    return call.result(job::is_cut_off(call.get<int64>("run_id")));
}

} // namespace cdc::api
