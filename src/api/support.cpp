// Functions that the generated views and functions call.
#include "api/names.hpp"
#include "catalog/cursor.hpp"
#include "store/feed/changed_keys.hpp"
#include "store/feed/feed.hpp"
#include "catalog/progress.hpp"
#include "store/live/standing.hpp"
#include "store/past/past_checks.hpp"
#include "store/views/grants.hpp"
#include "transform/algebra/failure.hpp"

extern "C" {
#include "nodes/supportnodes.h"
}

namespace cdc::api {

CDC_FUNCTION(cdc_mostly_true) {
    constexpr Selectivity nearly_all = 0.99;
    auto* request = reinterpret_cast<SupportRequestSelectivity*>(DatumGetPointer(call.at(0)));
    if (!IsA(request, SupportRequestSelectivity)) {
        return PointerGetDatum(nullptr);
    }
    request->selectivity = nearly_all;
    return PointerGetDatum(request);
}

CDC_FUNCTION(cdc_require_history) {
    store::require_history(DatumGetInt32(call.at(0)), DatumGetTimestampTz(call.at(1)));
    return BoolGetDatum(true);
}

CDC_FUNCTION(cdc_is_loaded) {
    return BoolGetDatum(store::seen_cursor(DatumGetInt32(call.at(0)), GetActiveSnapshot()).has_value());
}

CDC_FUNCTION(cdc_require_range) {
    const auto id = call.get<int32>("instance");
    store::require_readable(id);
    store::check_row_filter(call.get<String>("row_filter_option"), call.get<Strings>("options"));
    const auto from = call.get<int64>("from_lsn");
    store::check_feed_range(id, from, call.get<int64>("to_lsn"));
    return BoolGetDatum(true);
}

CDC_FUNCTION(cdc_changed_keys) {
    store::list_changed_keys(catalog::get_instance(call.get<int32>("instance")),
                             {call.get<int64>("after"), call.get<int64>("through")}, pg::ResultSet(call));
    return Datum{};
}

CDC_FUNCTION(cdc_failure_of) {
    return call.result(transform::failure_of_statement(call));
}

CDC_FUNCTION(cdc_count_row) {
    catalog::Progress::count_row();
    return BoolGetDatum(true);
}

CDC_FUNCTION(cdc_may_read) {
    return BoolGetDatum(store::may_read(DatumGetInt32(call.at(0))));
}

} // namespace cdc::api
