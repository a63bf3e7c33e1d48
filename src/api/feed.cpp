// The change feed's helpers, and consumers.
#include "store/feed/feed.hpp"

#include "api/names.hpp"
#include "capture/horizon.hpp"
#include "catalog/instance.hpp"
#include "core/mask.hpp"
#include "pg/memory.hpp"
#include "store/feed/consumer.hpp"
#include "store/feed/snapshot.hpp"
#include "worker/wake.hpp"

extern "C" {
#include "commands/trigger.h"
}

namespace cdc::api {
namespace {

// A column's name as it is, or else as SQL would fold it.
std::optional<int32> find_ordinal(const pg::Call& call) {
    const Strings names = catalog::get_instance(readable_table(call.get<String>("name")).id).all_names();
    const auto given = call.get<String>("column_name");
    auto found = std::find(names.begin(), names.end(), given);
    if (found == names.end()) {
        pg::attempt([&] { found = std::find(names.begin(), names.end(), pg::parse_identifier(given)); });
    }
    return found == names.end() ? std::nullopt : std::optional(static_cast<int32>(found - names.begin()) + 1);
}

// A query asks about one column for row after row.
std::optional<int32> remembered_ordinal(const pg::Call& call) {
    struct Answer {
        String table;
        String column;
        std::optional<int32> ordinal;
    };
    FmgrInfo* function = call.info()->flinfo;
    if (function->fn_extra == nullptr) {
        const pg::InContext query(function->fn_mcxt);
        function->fn_extra = pg::make<Answer>();
    }
    auto& last = *static_cast<Answer*>(function->fn_extra);
    const Answer asked{pg::from_datum<String>(call.at(0)), pg::from_datum<String>(call.at(1)), last.ordinal};
    if (!last.ordinal || asked.table != last.table || asked.column != last.column) {
        last.ordinal = find_ordinal(call);
        last.table = asked.table;
        last.column = asked.column;
    }
    return last.ordinal;
}

} // namespace

CDC_FUNCTION(cdc_get_min_lsn) {
    return call.result(store::min_lsn(readable_table(call.get<String>("name")).id));
}

CDC_FUNCTION(cdc_get_max_lsn) {
    return call.result(capture::read_horizon(GetActiveSnapshot()));
}

CDC_FUNCTION(cdc_map_lsn_to_time) {
    const std::optional<TimestampTz> time = store::time_of(DatumGetInt64(call.at(0)));
    return call.result({TIMESTAMPTZOID, TimestampTzGetDatum(time.value_or(0)), !time});
}

CDC_FUNCTION(cdc_map_time_to_lsn) {
    return call.result(store::lsn_near(call.get<String>("relational_operator"), call.get<int64>("tracking_time")));
}

CDC_FUNCTION(cdc_get_column_ordinal) {
    return call.result(remembered_ordinal(call));
}

CDC_FUNCTION(cdc_is_bit_set) {
    return call.result(mask::test(pg::bytes_of(call.at(1)), DatumGetInt32(call.at(0))));
}

CDC_FUNCTION(cdc_has_column_changed) {
    const std::optional<int32> ordinal = remembered_ordinal(call);
    return call.result(ordinal ? std::optional(mask::test(pg::bytes_of(call.at(2)), *ordinal)) : std::nullopt);
}

CDC_FUNCTION(cdc_create_consumer) {
    pg::require_read_committed("cdc_create_consumer()");
    Vector<ObjectId> sources;
    for (const String& name : call.get<Strings>("sources")) {
        sources.push_back(readable_table(name).id);
    }
    const bool takes_snapshot = call.optional<bool>("snapshot").value_or(false);
    if (takes_snapshot) {
        store::prepare_snapshots(sources);
    }
    const Lsn horizon = capture::publish_horizon(capture::WaitPolicy::wait).highest;
    worker::wake_at_commit();
    return call.result(store::create_consumer(call.get<String>("name"), sources, horizon,
                                              call.optional<bool>("replace").value_or(false), takes_snapshot)
                           .name);
}

CDC_FUNCTION(cdc_next_range) {
    const capture::Range range = store::next_range(find_named(call.get<String>("name")));
    return call.record({range.after + 1, range.through});
}

CDC_FUNCTION(cdc_acknowledge) {
    const auto* trigger = reinterpret_cast<TriggerData*>(call.info()->context);
    if (!CALLED_AS_TRIGGER(call.info()) || trigger->tg_relation->rd_id != catalog::relation("remote_feeds")) {
        pg::fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "cdc.acknowledge() is the trigger of cdc.remote_feeds");
    }
    const pg::Row row(trigger->tg_trigslot);
    const auto position = [&](const char* name, Oid type) {
        return pg::require_column(trigger->tg_relation, name, type);
    };
    store::acknowledge(row.get<String>(position("consumer", TEXTOID)),
                       readable_table(row.get<String>(position("capture_instance", TEXTOID))).id,
                       row.get<int64>(position("acknowledged_lsn", INT8OID)));
    return PointerGetDatum(trigger->tg_trigtuple);
}

} // namespace cdc::api
