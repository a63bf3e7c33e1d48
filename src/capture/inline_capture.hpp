// Capturing a plain UPDATE or DELETE as it runs. An AFTER trigger would queue each row and fetch it again, which costs
// more than storing the change, so the statement's own copy of the trigger is turned off.
#pragma once

#include "pg/server.hpp"

namespace cdc::capture {

// Takes over from the trigger if a statement that has just been started is a plain UPDATE or DELETE; true if so.
bool begin_inline_capture(const QueryDesc& query);

// Writes what is left. It must come before the statement's AFTER triggers, and does nothing for other statements.
void finish_inline_capture(const QueryDesc& query);

} // namespace cdc::capture
