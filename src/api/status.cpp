// Seeing what is going on.
#include "catalog/version.hpp"
#include "job/declare/lineage.hpp"
#include "job/run/status.hpp"
#include "monitor/health.hpp"
#include "monitor/storage.hpp"
#include "pg/function.hpp"
#include "worker/wake.hpp"

namespace cdc::api {
namespace {

Vector<control::Status> all_statuses() {
    worker::wake();
    const String conflict = catalog::version_conflict();
    const String no_worker = conflict.empty() ? worker::absence() : text("no worker: {}", conflict);
    Vector<control::Status> statuses = control::statuses(no_worker);
    for (control::Status& job : job::statuses(no_worker)) {
        statuses.push_back(std::move(job));
    }
    return statuses;
}

} // namespace

CDC_FUNCTION(cdc_status_rows) {
    const pg::ResultSet rows(call);
    for (const control::Status& row : all_statuses()) {
        rows.add({row.name, row.kind, row.source, row.state, row.pending_changes, Interval{row.lag_microseconds, 0, 0},
                  row.applied_lsn,
                  pg::Value(TIMESTAMPTZOID, TimestampTzGetDatum(row.last_execution.value_or(0)), !row.last_execution),
                  row.progress, row.last_error, row.detail});
    }
    return Datum{};
}

CDC_FUNCTION(cdc_health) {
    worker::wake();
    const pg::ResultSet rows(call);
    for (const monitor::Problem& problem : monitor::find_problems(call.get<Interval>("max_lag"))) {
        rows.add({problem.name, problem.description});
    }
    return Datum{};
}

CDC_FUNCTION(cdc_storage_rows) {
    const pg::ResultSet rows(call);
    for (const monitor::StoredPart& row : monitor::stored_parts()) {
        rows.add({row.name, row.kind, row.part, row.bytes});
    }
    return Datum{};
}

CDC_FUNCTION(cdc_graph) {
    return call.result(job::lineage(all_statuses()).to_mermaid());
}

} // namespace cdc::api
