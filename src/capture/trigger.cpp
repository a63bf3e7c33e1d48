#include "capture/trigger.hpp"

#include "capture/recorder.hpp"
#include "capture/statement_actors.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/own_function.hpp"

extern "C" {
#include "commands/trigger.h"
}

namespace cdc::capture {
namespace {

pg::OwnFunction trigger_function;

// The row trigger's state for one table and one statement.
struct Firing {
    RowBuffer* buffer = nullptr;
    bool has_begun = false;
    Recorder* recorder = nullptr; // stays null if there is nothing to record
};

// Anyone can make a trigger that calls the function, but not under the name that a captured table's has.
bool has_name(const Trigger& trigger, const char* name) {
    return std::strcmp(trigger.tgname, name) == 0;
}

void capture_row(const TriggerData& trigger, FmgrInfo& function) {
    if (function.fn_extra == nullptr) {
        function.fn_extra = new (MemoryContextAlloc(function.fn_mcxt, sizeof(Firing))) Firing;
    }
    Firing& firing = *static_cast<Firing*>(function.fn_extra);
    if (!std::exchange(firing.has_begun, true) && has_name(*trigger.tg_trigger, row_trigger)) {
        const pg::InContext statement(function.fn_mcxt);
        firing.recorder = Recorder::start(trigger.tg_relation, firing.buffer);
    }
    Recorder* recorder = firing.recorder;
    if (recorder == nullptr) {
        return;
    }
    const char* actor = actor_of_fired_row(trigger);
    if (TRIGGER_FIRED_BY_INSERT(trigger.tg_event)) {
        recorder->record(nullptr, trigger.tg_trigslot, actor);
    } else {
        recorder->record(trigger.tg_trigslot, TRIGGER_FIRED_BY_UPDATE(trigger.tg_event) ? trigger.tg_newslot : nullptr,
                         actor);
    }
}

// TRUNCATE holds the table exclusively, so the rows that have committed are the rows that it removes. The
// transaction's own snapshot may be too old to see them all.
void capture_truncate(const TriggerData& trigger) {
    const Route* route =
        has_name(*trigger.tg_trigger, before_truncate_trigger) ? route_from(trigger.tg_relation) : nullptr;
    if (route == nullptr) {
        return;
    }
    OpenChanges& batch = batch_for(route->instance.id);
    const int64 seen = batch.rows_seen;
    batch.seen_before_truncate = batch.seen_before_truncate.value_or(seen);
    RowBuffer buffer;
    Recorder recorder(*route, trigger.tg_relation, &buffer);
    TupleTableSlot* row = table_slot_create(trigger.tg_relation, nullptr);
    TableScanDesc scan = table_beginscan(trigger.tg_relation, SnapshotSelf, 0, nullptr);
    const pg::Scratch per_row;
    while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
        CHECK_FOR_INTERRUPTS();
        per_row.reset();
        const pg::InContext scope(per_row);
        recorder.record(row, nullptr);
    }
    buffer.flush();
    batch.rows_seen = seen;
    table_endscan(scan);
    ExecDropSingleTupleTableSlot(row);
}

// Rows that another BEFORE TRUNCATE trigger wrote after ours had run are gone without a trace.
void check_truncate(const TriggerData& trigger) {
    const Route* route =
        has_name(*trigger.tg_trigger, after_truncate_trigger) ? route_from(trigger.tg_relation) : nullptr;
    if (route == nullptr) {
        return;
    }
    OpenChanges& batch = batch_for(route->instance.id);
    const std::optional<int64> seen_before = std::exchange(batch.seen_before_truncate, std::nullopt);
    if (seen_before && *seen_before != batch.rows_seen) {
        catalog::mark_stale(route->instance.id, "a trigger wrote to it during a TRUNCATE");
    }
}

} // namespace

void name_trigger_function(PGFunction function) {
    trigger_function.define(function);
}

bool is_trigger_function(Oid function) {
    return trigger_function.is(function);
}

bool is_row_trigger(const Trigger& trigger) {
    return has_name(trigger, row_trigger) && trigger_function.is(trigger.tgfoid);
}

void fire_into(FmgrInfo& call, RowBuffer* buffer) {
    call.fn_extra = pg::make<Firing>(Firing{.buffer = buffer});
}

void fire_trigger(FunctionCallInfo call) {
    if (!CALLED_AS_TRIGGER(call)) {
        pg::fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "cdc.capture() can only run as a trigger");
    }
    const auto& trigger = *reinterpret_cast<TriggerData*>(call->context);
    if (TRIGGER_FIRED_FOR_ROW(trigger.tg_event) && TRIGGER_FIRED_AFTER(trigger.tg_event)) {
        capture_row(trigger, *call->flinfo);
    } else if (TRIGGER_FIRED_BY_TRUNCATE(trigger.tg_event)) {
        TRIGGER_FIRED_BEFORE(trigger.tg_event) ? capture_truncate(trigger) : check_truncate(trigger);
    } else {
        pg::fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "cdc.capture() must fire after each row, or on TRUNCATE");
    }
}

} // namespace cdc::capture
