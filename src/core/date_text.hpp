// Dates as files spell them. The server parses a date; these checks find what the server would misread.
#pragma once

#include "core/memory.hpp"

namespace cdc {

// Whether a date means the same in every country: its year has four digits, and comes first or goes with a month's
// name.
bool is_unambiguous_date(StringView value);

// A date and the time of day that follows it, which is empty unless it has a colon.
struct DateAndTime {
    StringView date;
    StringView time;
};
DateAndTime split_off_time(StringView value);

// Whether a value is YYYY-MM-DD, alone or before a time of day with a colon. As the server prints dates, the year may
// be longer, and BC may follow.
bool is_iso_date(StringView value);

// The patterns below are those of to_date().

// Whether a pattern has the order year, day, month, so that a date in that pattern can look like an ISO date.
bool is_year_day_month(StringView pattern);

// "month" or "day" if a date in this pattern has 0 for that part, which to_date() reads as 1. Otherwise null.
const char* zero_part_of(StringView date, StringView pattern);

} // namespace cdc
