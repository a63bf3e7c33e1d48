// Reading any query as of an instant, and what the plans of such a query call.
#include "store/time_travel/time_travel.hpp"

#include "api/names.hpp"
#include "model/input/history_index.hpp"
#include "pg/memory.hpp"
#include "store/past/past_checks.hpp"
#include "store/time_travel/present.hpp"
#include "store/time_travel/statements.hpp"
#include "store/read/derived_progress.hpp"
#include "store/views/lifted_filter.hpp"
#include "transform/keep/computed_rows.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
}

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

// For a call whose arguments are a transform's store and an instant.
bool is_applied(const pg::Call& call) {
    struct Known {
        ObjectId store = 0;
        TimestampTz first_unapplied = DT_NOBEGIN;
        TimestampTz has_history_from = DT_NOEND; // the earliest instant that has passed the check
    };
    FmgrInfo& function = *call.info()->flinfo;
    if (function.fn_extra == nullptr) {
        const pg::InContext scope(function.fn_mcxt);
        function.fn_extra = pg::make<Known>();
    }
    Known& known = *static_cast<Known*>(function.fn_extra);
    const ObjectId id = DatumGetInt32(call.at(0));
    const TimestampTz instant = DatumGetTimestampTz(call.at(1));
    if (known.store != id) {
        known = {id, store::first_unapplied_instant(id, GetActiveSnapshot())};
    }
    if (instant < known.has_history_from) {
        store::require_derived_history(id, instant);
        known.has_history_from = instant;
    }
    return instant < known.first_unapplied || known.first_unapplied == DT_NOEND;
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
    return BoolGetDatum(is_applied(call));
}

CDC_FUNCTION(cdc_computed_rows) {
    const pg::ResultSet result(call);
    if (!is_applied(call)) {
        transform::compute_rows(DatumGetInt32(call.at(0)), DatumGetTimestampTz(call.at(1)), result);
    }
    return Datum{};
}

CDC_FUNCTION(cdc_plan_history_filter) {
    const auto* request = reinterpret_cast<SupportRequestSimplify*>(DatumGetPointer(call.at(0)));
    if (!IsA(request, SupportRequestSimplify) || request->root == nullptr || request->root->parse == nullptr) {
        return PointerGetDatum(nullptr);
    }
    store::lift_history_filter(request->root->parse);
    return PointerGetDatum(makeBoolConst(true, false));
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
