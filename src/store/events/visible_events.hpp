// What the current user may see of a consumer's events: no more than of its tables' feeds.
#pragma once

#include "store/events/event_stream.hpp"

namespace cdc::store::events {

// Returns the consumer's tables, and refuses a user who may not read one of them.
Vector<ObjectId> readable_sources(ObjectId consumer);

class EventScreen {
public:
    // Removes the events that row security hides. An update of which one row is hidden becomes a delete or an insert.
    void apply(Vector<Event>& events);

private:
    Map<ObjectId, bool> has_policies_;
};

} // namespace cdc::store::events
