// The five fields of a cron expression: minute, hour, day of month, month and day of week.
#pragma once

#include <bitset>
#include <optional>

#include "core/memory.hpp"

namespace cdc {

struct Cron {
    using Values = std::bitset<60>; // bit n stands for the value n

    Values minutes;
    Values hours;
    Values days;
    Values months;
    Values weekdays; // Sunday is 0

    // If neither day field starts with *, a date has to match only one of the two.
    bool matches_either_day = false;

    // Why the expression is refused: it is malformed, or no date matches it.
    std::optional<String> error;
};

// Also takes @hourly, @daily and their kin.
Cron parse_cron(StringView expression);

} // namespace cdc
