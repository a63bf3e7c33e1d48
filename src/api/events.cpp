// Reading and acknowledging a consumer's events.
#include "api/names.hpp"
#include "capture/horizon.hpp"
#include "store/events/page.hpp"
#include "store/feed/position.hpp"

extern "C" {
#include "tcop/utility.h"
}

namespace cdc::api {

CDC_FUNCTION(cdc_read) {
    const catalog::Object consumer = find_named(call.get<String>("name"));
    store::require_own_consumer(consumer);
    const store::events::PageRequest request{consumer, call.get<int32>("max_changes"),
                                             store::events::format_named(call.get<String>("format"))};
    if (request.max_events < 1) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "max_changes must be at least 1");
    }
    const pg::ResultSet result(call);
    store::events::read_page(request, capture::read_horizon(GetActiveSnapshot()),
                             [&](std::initializer_list<pg::Value> row) { result.add(row); });
    return Datum{};
}

CDC_FUNCTION(cdc_ack) {
    PreventCommandIfReadOnly("cdc_ack()");
    store::events::acknowledge_event(find_named(call.get<String>("name")), call.get<String>("event_id"));
    return Datum{};
}

} // namespace cdc::api
