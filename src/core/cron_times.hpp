// The instants at which a cron expression fires in a time zone.
//
// An expression with every hour of the day follows the clock: it fires whenever the clock shows a matching time. Any
// other expression fires when the clock first reaches or passes a matching time. So the times that a change of the
// clock skips fire once, at the change, and a time that the clock repeats fires only the first time.
#pragma once

#include <cstdint>

#include "core/cron.hpp"
#include "core/function_ref.hpp"

namespace cdc {

// Seconds since the start of 1970, in UTC or on a local clock.
using UnixTime = std::int64_t;

// How a time zone stands at some instant.
struct ZoneOffset {
    std::int64_t seconds_east = 0;
    std::optional<UnixTime> until; // the zone's next change
};

// The first instant from `from` on at which the expression fires. The expression must have no error.
UnixTime next_cron_time(const Cron& cron, UnixTime from, FunctionRef<ZoneOffset(UnixTime)> zone_at);

} // namespace cdc
