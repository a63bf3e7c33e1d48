// cdc_read and cdc_ack: a consumer's events, a page at a time.
#pragma once

#include "store/events/event_json.hpp"

namespace cdc::store::events {

struct PageRequest {
    const catalog::Object& consumer;
    int64 max_events;
    Format format;
};

// Gets a row of cdc_read: event_id, lsn, capture_instance and event. The values last until it returns.
using EventSink = FunctionRef<void(std::initializer_list<pg::Value>)>;

// Gives the first events that the consumer has not acknowledged and the current user may see, and returns their number.
// It writes nothing, and the active snapshot must see every commit up to `horizon`.
int64 read_page(const PageRequest& request, Lsn horizon, EventSink sink);

// Moves the consumer past an event.
void acknowledge_event(const catalog::Object& consumer, const String& id);

} // namespace cdc::store::events
