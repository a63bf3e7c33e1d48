// Reading any query as of an instant, and what the plans of such a query call.
#include "store/time_travel/time_travel.hpp"

#include "api/names.hpp"
#include "model/input/history_index.hpp"
#include "pg/memory.hpp"
#include "store/past/past_checks.hpp"
#include "store/time_travel/present.hpp"
#include "store/time_travel/statements.hpp"
#include "store/read/derived_progress.hpp"
#include "store/views/grants.hpp"
#include "store/live/standing.hpp"

namespace cdc::api {
namespace {

// An instant that one call in a plan works out once.
template <class Find>
TimestampTz kept_instant(const pg::Call& call, const Find& find) {
    FmgrInfo& function = *call.info()->flinfo;
    if (function.fn_extra == nullptr) {
        const TimestampTz instant = find();
        const pg::InContext scope(function.fn_mcxt);
        function.fn_extra = pg::make<TimestampTz>(instant);
    }
    return *static_cast<TimestampTz*>(function.fn_extra);
}

} // namespace

CDC_FUNCTION(cdc_set_as_of) {
    const auto uncaptured = call.get<String>("uncaptured");
    if (uncaptured != "error" && uncaptured != "current") {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("uncaptured must be 'error' or 'current', not {}", quote_literal_cstr(uncaptured.c_str())));
    }
    store::set_as_of(call.optional<int64>("instant"), call.get<bool>("is_local"),
                     uncaptured == "error" ? store::Uncaptured::error : store::Uncaptured::current);
    return Datum{};
}

CDC_FUNCTION(cdc_get_as_of) {
    const std::optional<store::AsOf>& as_of = store::session_as_of();
    return call.result(as_of ? std::optional(pg::Timestamp{as_of->instant}) : std::nullopt);
}

CDC_FUNCTION(cdc_create_history_index) {
    pg::require_read_committed("cdc_create_history_index()");
    const std::optional<Strings> columns = columns_argument(call, "columns");
    model::create_history_index(table_argument(call), columns.value_or(Strings()));
    return Datum{};
}

CDC_FUNCTION(cdc_statement_instant) {
    return TimestampTzGetDatum(
        kept_instant(call, [&] { return store::instant_of_statement(call.info()->flinfo->fn_mcxt); }));
}

CDC_FUNCTION(cdc_require_past) {
    store::require_right_to_past(DatumGetObjectId(call.at(0)));
    store::require_captured(DatumGetObjectId(call.at(0)), DatumGetTimestampTz(call.at(1)));
    return BoolGetDatum(true);
}

CDC_FUNCTION(cdc_is_applied) {
    const ObjectId id = DatumGetInt32(call.at(0));
    const TimestampTz instant = DatumGetTimestampTz(call.at(1));
    const TimestampTz unapplied =
        kept_instant(call, [id] { return store::first_unapplied_instant(id, GetActiveSnapshot()); });
    const bool is_applied = instant < unapplied || unapplied == DT_NOEND;
    if (is_applied || store::seen_cursor(id, GetActiveSnapshot())) {
        store::require_history(id, instant);
    }
    return BoolGetDatum(is_applied);
}

CDC_FUNCTION(cdc_computed_rows) {
    const ObjectId id = DatumGetInt32(call.at(0));
    store::require_readable(id);
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("{} is not applied up to that instant", catalog::get_object(id).display()),
             {.hint = "Call cdc_apply(), or wait for the worker."});
}

CDC_FUNCTION(cdc_knows_column) {
    const Oid table = DatumGetObjectId(call.at(0));
    const TimestampTz known_from = kept_instant(call, [&] {
        store::require_history_right(table, GetUserId());
        return store::column_known_from(table, pg::from_datum<String>(call.at(1)), GetActiveSnapshot());
    });
    const bool is_known = known_from != DT_NOEND && DatumGetTimestampTz(call.at(2)) >= known_from;
    if (!is_known && DatumGetBool(call.at(3))) {
        store::refuse_unknown_column(table, pg::from_datum<String>(call.at(1)), known_from);
    }
    return BoolGetDatum(is_known);
}

CDC_FUNCTION(cdc_enter_policy) {
    return UInt32GetDatum(store::enter_policy());
}

CDC_FUNCTION(cdc_leave_policy) {
    store::leave_policy(DatumGetUInt32(call.at(0)));
    call.info()->isnull = call.info()->args[1].isnull;
    return call.at(1);
}

} // namespace cdc::api
