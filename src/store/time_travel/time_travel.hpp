// cdc_set_as_of: having a session's queries read the past. Until its first call, a session has none of its hooks.
#pragma once

#include "store/past/past_request.hpp"

namespace cdc::store {

void offer_time_travel();

// Without an instant, it ends the reading of the past.
void set_as_of(std::optional<TimestampTz> instant, bool is_local, Uncaptured uncaptured);

// Refuses a current user who may not read a table's history, and an instant of the session that such a role has chosen.
void require_right_to_past(Oid table);

} // namespace cdc::store
