// What the server itself calls: the module's start, the triggers, and the machinery of live views.
#include "control/admin/truncation.hpp"
#include "sink/source/changed_rows.hpp"
#include "control/ddl/ddl_events.hpp"
#include "capture/change_table.hpp"
#include "capture/statements.hpp"
#include "capture/transaction.hpp"
#include "capture/trigger.hpp"
#include "catalog/settings.hpp"
#include "pg/function.hpp"
#include "store/live/foreign_scan.hpp"
#include "store/live/live_plan.hpp"
#include "store/live/replaced_rows.hpp"
#include "store/time_travel/time_travel.hpp"
#include "store/views/history_plan.hpp"
#include "worker/wake.hpp"
#include "generated/planning.hpp"
#include "pg/trust.hpp"
#include "catalog/access.hpp"
#include "pg/role.hpp"
#include "store/health/health.hpp"
#include "catalog/restore.hpp"
#include "control/ddl/commit_step.hpp"

extern "C" {
#include "commands/trigger.h"
}

namespace cdc::api {

CDC_FUNCTION(cdc_capture) {
    capture::fire_trigger(call.info());
    return PointerGetDatum(nullptr);
}

CDC_FUNCTION(cdc_is_live) {
    const auto* row = reinterpret_cast<const ItemPointerData*>(DatumGetPointer(call.at(1)));
    return BoolGetDatum(!capture::operation::is_delete(DatumGetChar(call.at(2))) &&
                        !store::ReplacedRows::of(*call.info()->flinfo, DatumGetInt32(call.at(0))).contains(*row));
}

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(); // NOLINT(bugprone-reserved-identifier,readability-redundant-declaration)

void _PG_init() { // NOLINT(bugprone-reserved-identifier)
    pg::guard([] {
        settings::define();
        capture::watch_transactions(worker::wake_for_change);
        control::watch_ddl_commits(worker::wake_at_commit);
        capture::name_trigger_function(cdc_capture);
        capture::watch_statements();
        store::offer_live_scans(cdc_is_live);
        store::offer_history_scans();
        store::offer_time_travel();
        generated::watch_planning();
        pg::watch_function_calls();
        worker::initialize();
    });
}
}

CDC_FUNCTION(cdc_follow_ddl) {
    if (control::on_ddl_event(call.info())) {
        worker::wake_at_commit();
    }
    return Datum{};
}

CDC_FUNCTION(cdc_guard_catalog) {
    if (!pg::acts_for(catalog::owner())) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to write the catalog of pg_cdc",
                 {.hint = "Use cdc_alter, cdc_drop and the other functions."});
    }
    const auto* trigger = reinterpret_cast<TriggerData*>(call.info()->context);
    if (CALLED_AS_TRIGGER(call.info()) && !pg::security::has(pg::security::run_as) && catalog::is_in_service() &&
        trigger->tg_relation->rd_id == catalog::relation("commits") &&
        (TRIGGER_FIRED_BY_DELETE(trigger->tg_event) || TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event))) {
        store::suspect_lost_commits();
    }
    return PointerGetDatum(nullptr);
}

CDC_FUNCTION(cdc_note_truncate) {
    const auto* trigger = reinterpret_cast<TriggerData*>(call.info()->context);
    if (!CALLED_AS_TRIGGER(call.info()) || !TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event)) {
        pg::fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "cdc.note_truncate() can only run as a TRUNCATE trigger");
    }
    control::note_truncation(trigger->tg_relation->rd_id);
    worker::wake_at_commit();
    return PointerGetDatum(nullptr);
}

CDC_FUNCTION(cdc_mark_row) {
    if (sink::mark_changed_row(call.info())) {
        worker::wake_at_commit();
    }
    return PointerGetDatum(nullptr);
}

CDC_FUNCTION(cdc_wrapper) {
    worker::wake();
    return PointerGetDatum(store::make_foreign_routine());
}

} // namespace cdc::api
