// Reading and acknowledging a consumer's events.
#include "api/names.hpp"
#include "pg/error.hpp"
#include "store/events/page.hpp"
#include "store/feed/position.hpp"
#include "store/feed/waiting.hpp"

extern "C" {
#include "tcop/utility.h"
}

namespace cdc::api {

CDC_FUNCTION(cdc_read) {
    catalog::Object consumer;
    // The locks on the catalog must not last through the wait.
    pg::dry_run([&] {
        consumer = find_named(call.get<String>("name"));
        store::require_own_consumer(consumer);
    });
    const store::events::PageRequest request{consumer, call.get<int32>("max_changes"),
                                             store::events::format_named(call.get<String>("format"))};
    if (request.max_events < 1) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "max_changes must be at least 1");
    }
    const int64 wait = pg::microseconds_of(call.get<Interval>("wait"));
    if (wait < 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "wait must not be negative");
    }
    const pg::ResultSet result(call);
    const auto add_row = [&](std::initializer_list<pg::Value> row) { result.add(row); };
    store::read_when_ready(consumer.id, wait,
                           [&](Lsn horizon) { return store::events::read_page(request, horizon, add_row) > 0; });
    return Datum{};
}

CDC_FUNCTION(cdc_ack) {
    PreventCommandIfReadOnly("cdc_ack()");
    store::events::acknowledge_event(find_named(call.get<String>("name")), call.get<String>("event_id"));
    return Datum{};
}

} // namespace cdc::api
