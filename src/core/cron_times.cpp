#include "core/cron_times.hpp"

#include <algorithm>
#include <chrono>

namespace cdc {
namespace {

namespace chrono = std::chrono;

constexpr std::size_t hours_per_day = 24;

// Dates and days of the week repeat after 400 years. Counting within one cycle keeps a year within chrono's range.
constexpr chrono::days calendar_cycle{146097};

// No time zone has set its clock back by this many seconds.
constexpr std::int64_t longest_setback = chrono::seconds(chrono::days(2)).count();

bool matches_date(const Cron& cron, chrono::days day) {
    const chrono::sys_days in_cycle(day % calendar_cycle);
    const chrono::year_month_day date(in_cycle);
    const bool has_day = cron.days[static_cast<unsigned>(date.day())];
    const bool has_weekday = cron.weekdays[chrono::weekday(in_cycle).c_encoding()];
    return cron.months[static_cast<unsigned>(date.month())] &&
           (cron.matches_either_day ? has_day || has_weekday : has_day && has_weekday);
}

// The first matching time of the local clock from `from` on.
UnixTime next_local_time(const Cron& cron, UnixTime from) {
    auto time = chrono::ceil<chrono::minutes>(chrono::seconds(from));
    for (;;) {
        const auto day = chrono::floor<chrono::days>(time);
        const auto hour = chrono::floor<chrono::hours>(time);
        if (!matches_date(cron, day)) {
            time = day + chrono::days(1);
        } else if (!cron.hours[(hour - day).count()]) {
            time = hour + chrono::hours(1);
        } else if (!cron.minutes[(time - hour).count()]) {
            ++time;
        } else {
            return chrono::seconds(time).count();
        }
    }
}

} // namespace

// Goes through the zone's periods of one offset. The first period is early enough to tell whether the clock is
// repeating itself at `from`.
UnixTime next_cron_time(const Cron& cron, UnixTime from, FunctionRef<ZoneOffset(UnixTime)> zone_at) {
    const bool follows_clock = cron.hours.count() == hours_per_day;
    UnixTime start = from - longest_setback;
    UnixTime reached = start - longest_setback; // the clock has shown or skipped every local time before this one
    for (;;) {
        const ZoneOffset zone = zone_at(start);
        const UnixTime shown = std::max(start, from) + zone.seconds_east;
        const UnixTime earliest = follows_clock ? shown : start < from ? std::max(shown, reached) : reached;
        const UnixTime instant = std::max(start, next_local_time(cron, earliest) - zone.seconds_east);
        if (!zone.until || instant < *zone.until) {
            return instant;
        }
        start = *zone.until;
        reached = std::max(reached, start + zone.seconds_east);
    }
}

} // namespace cdc
