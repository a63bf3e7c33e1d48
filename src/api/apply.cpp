// Applying, checking and managing.
#include "api/names.hpp"
#include "control/models/model_ops.hpp"
#include "control/admin/manage.hpp"
#include "control/schedule/on_demand.hpp"
#include "job/declare/declare.hpp"
#include "job/context/runs.hpp"
#include "pg/role.hpp"
#include "sink/ship/ship.hpp"
#include "store/health/verify.hpp"
#include "worker/wake.hpp"
#include "control/admin/alter.hpp"

namespace cdc::api {

namespace {

catalog::Object named_object(const pg::Call& call, const char* function,
                             std::span<const char* const> wanted = catalog::kind::of_jobs) {
    pg::require_read_committed(function);
    worker::wake_at_commit();
    return find_named(call.get<String>("name"), wanted);
}

} // namespace

CDC_FUNCTION(cdc_apply) {
    pg::require_read_committed("cdc_apply()");
    worker::wake();
    const std::optional<String> name = call.optional<String>("name");
    const pg::ResultSet rows(call);
    for (const control::Applied& applied : control::apply_now(name ? std::optional(find_named(*name)) : std::nullopt)) {
        rows.add(
            {applied.name, applied.kind, applied.is_first_load ? "full" : "incremental", applied.changes, applied.lsn});
    }
    return Datum{};
}

CDC_FUNCTION(cdc_scan) {
    pg::require_read_committed("cdc_scan()");
    worker::wake();
    return call.result(control::scan_now());
}

CDC_FUNCTION(cdc_reload) {
    pg::require_read_committed("cdc_reload()");
    const catalog::Object table = own_table_argument(call, "reload");
    catalog::require_owner(table);
    return call.result(control::reload(table, share_argument(call, "max_deleted")));
}

CDC_FUNCTION(cdc_cleanup) {
    pg::require_read_committed("cdc_cleanup()");
    job::clean_up_logs();
    return call.result(control::clean_up_now());
}

CDC_FUNCTION(cdc_verify) {
    const catalog::Object named = find_named(call.get<String>("name"));
    const catalog::Object object = named.is_model() || named.kind == catalog::kind::sink ? named : table_argument(call);
    catalog::require_owner(object);
    catalog::hold_tables(object.id);
    const pg::ResultSet rows(call);
    const auto report = [&](const String& key, const String& problem) { rows.add({key, problem}); };
    if (object.is_model()) {
        const pg::RunAs owner(catalog::owner_of(object));
        owner.settings().pin_formats();
        const pg::LatestSnapshot snapshot;
        control::ops_of(object).verify(object, report);
    } else if (object.kind == catalog::kind::sink) {
        const catalog::Object sink = catalog::lock_own(object);
        catalog::hold_tables(sink.id);
        const pg::LatestSnapshot snapshot;
        sink::verify(sink, report);
    } else {
        store::verify(catalog::get_instance(object.id), report);
    }
    return Datum{};
}

CDC_FUNCTION(cdc_pause) {
    control::set_paused(named_object(call, "cdc_pause()", std::array{catalog::kind::job}), true);
    return Datum{};
}

CDC_FUNCTION(cdc_resume) {
    control::set_paused(named_object(call, "cdc_resume()", std::array{catalog::kind::job}), false);
    return Datum{};
}

CDC_FUNCTION(cdc_alter) {
    const catalog::Object object = named_object(call, "cdc_alter()");
    (object.serves_jobs() ? job::alter : control::alter)(object, call.get<String>("option"),
                                                         call.optional<String>("value"));
    return Datum{};
}

CDC_FUNCTION(cdc_drop) {
    control::drop(named_object(call, "cdc_drop()"), call.get<bool>("cascade"), call.get<bool>("drop_data"),
                  job::require_at_rest);
    return Datum{};
}

} // namespace cdc::api
