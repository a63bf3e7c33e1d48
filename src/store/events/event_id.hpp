// An event's place as text. It has only digits, and always as many, so it sorts alike in every collation.
#pragma once

#include "store/feed/position.hpp"

namespace cdc::store::events {

// A text, in the current memory context.
pg::Value event_id(const EventPlace& place);

EventPlace parse_event_id(StringView id);

} // namespace cdc::store::events
