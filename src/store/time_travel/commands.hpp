// The utility commands of a session that has an instant. Those that hold a query read the past, COPY TO becomes one of
// them, those that would store the past or change a captured table are refused, and the rest work on the present.
#pragma once

namespace cdc::store {

void watch_commands_as_of();

} // namespace cdc::store
