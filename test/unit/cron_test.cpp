#include "core/cron.hpp"

#include <ctime>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/cron_times.hpp"

namespace cdc {
namespace {

constexpr UnixTime minute = 60;
constexpr UnixTime hour = 60 * minute;
constexpr UnixTime day = 24 * hour;

std::string listed(const Cron::Values& values) {
    std::string list;
    for (std::size_t value = 0; value < values.size(); ++value) {
        list += values[value] ? (list.empty() ? "" : ",") + std::to_string(value) : "";
    }
    return list;
}

std::string error_of(const char* expression) {
    return parse_cron(expression).error.value_or("").c_str();
}

UnixTime utc(const char* text) {
    std::tm parts{};
    strptime(text, "%Y-%m-%d %H:%M", &parts);
    return timegm(&parts);
}

std::tm parts_of(UnixTime time) {
    const std::time_t seconds = time;
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    return parts;
}

struct Zone {
    std::int64_t first_offset = 0;
    std::vector<std::pair<UnixTime, std::int64_t>> changes = {}; // each with the offset that it brings

    ZoneOffset at(UnixTime time) const {
        std::int64_t offset = first_offset;
        for (const auto& [change, next_offset] : changes) {
            if (change > time) {
                return {offset, change};
            }
            offset = next_offset;
        }
        return {offset, std::nullopt};
    }

    UnixTime next(const Cron& cron, UnixTime from) const {
        return next_cron_time(cron, from, [&](UnixTime time) { return at(time); });
    }
};

// The next three times, in UTC.
std::string times(const char* expression, const char* from, const Zone& zone = {}) {
    std::string list;
    UnixTime time = utc(from) - 1;
    for (int i = 0; i < 3; ++i) {
        time = zone.next(parse_cron(expression), time + 1);
        const std::tm parts = parts_of(time);
        std::string text(32, ' ');
        text.resize(std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", &parts));
        list += (i == 0 ? "" : ", ") + text;
    }
    return list;
}

TEST(Cron, ReadsListsRangesStepsAndNames) {
    const Cron cron = parse_cron(" */20,07\t9-17/4  1,30-31 JAN-mar,December Fri-Sun\n");
    EXPECT_EQ(listed(cron.minutes), "0,7,20,40");
    EXPECT_EQ(listed(cron.hours), "9,13,17");
    EXPECT_EQ(listed(cron.days), "1,30,31");
    EXPECT_EQ(listed(cron.months), "1,2,3,12");
    EXPECT_EQ(listed(cron.weekdays), "0,5,6");
    EXPECT_EQ(listed(parse_cron("0 0 * */5 *").months), "1,6,11");
    EXPECT_EQ(listed(parse_cron("0 0 * * 7").weekdays), "0");
    EXPECT_EQ(listed(parse_cron("0 0 * * sun-sun").weekdays), "0");
}

TEST(Cron, NamesTheFieldAtFault) {
    EXPECT_EQ(error_of("60 * * * *"), "in the minute field, \"60\" is not a number from 0 to 59");
    EXPECT_EQ(error_of("* 1-24 * * *"), "in the hour field, \"24\" is not a number from 0 to 23");
    EXPECT_EQ(error_of("* * L * *"), "in the day of month field, \"L\" is not a number from 1 to 31");
    EXPECT_EQ(error_of("* * * 0 *"), "in the month field, \"0\" is not a number from 1 to 12 or a name such as feb");
    EXPECT_EQ(error_of("* * * * jan"),
              "in the day of week field, \"jan\" is not a number from 0 to 7 or a name such as mon");
    EXPECT_EQ(error_of("* 22-2 * * *"), "in the hour field, the range 22-2 runs backwards; write 22-23,0-2");
    EXPECT_EQ(error_of("*/90 * * * *"), "in the minute field, the step \"90\" is not a number from 1 to 60");
    EXPECT_EQ(error_of("5/15 * * * *"), "in the minute field, a step needs * or a range before it, as in 5-59/15");
    for (const char* bad : {"", "* * * *", "* * * * * *", "1, * * * *", "-1 * * * *", "1- * * * *", "*/0 * * * *",
                            "*/ * * * *", "*-5 * * * *", "1-2-3 * * * *", "*/2/2 * * * *", "+1 * * * *", "@reboot",
                            "@daily 1", "18446744073709551617 * * * *"}) {
        EXPECT_NE(error_of(bad), "") << bad;
    }
}

TEST(Cron, RefusesDatesThatNeverCome) {
    EXPECT_NE(error_of("0 0 30 feb *"), "");
    EXPECT_NE(error_of("0 0 31 2,4,6,9,11 */2"), "");
    EXPECT_EQ(error_of("0 0 30 feb mon"), "");
    EXPECT_EQ(times("0 0 29 2 *", "2093-01-01 00:00"), "2096-02-29 00:00, 2104-02-29 00:00, 2108-02-29 00:00");
}

TEST(Cron, HasShorthands) {
    EXPECT_EQ(times("@hourly", "2025-01-01 00:00"), "2025-01-01 00:00, 2025-01-01 01:00, 2025-01-01 02:00");
    EXPECT_EQ(times(" @Daily ", "2025-01-01 00:01"), "2025-01-02 00:00, 2025-01-03 00:00, 2025-01-04 00:00");
    EXPECT_EQ(times("@weekly", "2025-01-01 00:01"), "2025-01-05 00:00, 2025-01-12 00:00, 2025-01-19 00:00");
    EXPECT_EQ(times("@monthly", "2025-01-01 00:01"), "2025-02-01 00:00, 2025-03-01 00:00, 2025-04-01 00:00");
    EXPECT_EQ(times("@yearly", "2025-01-01 00:01"), "2026-01-01 00:00, 2027-01-01 00:00, 2028-01-01 00:00");
}

TEST(Cron, TakesEitherDayUnlessOneStartsWithAStar) {
    EXPECT_EQ(times("0 0 13 * fri", "2025-01-09 00:00"), "2025-01-10 00:00, 2025-01-13 00:00, 2025-01-17 00:00");
    EXPECT_EQ(times("0 0 */2 * fri", "2025-01-01 00:00"), "2025-01-03 00:00, 2025-01-17 00:00, 2025-01-31 00:00");
}

TEST(Cron, MeetsDaylightSaving) {
    const Zone oslo{hour, {{utc("2025-03-30 01:00"), 2 * hour}, {utc("2025-10-26 01:00"), hour}}};
    EXPECT_EQ(times("15,45 2 * * *", "2025-03-30 00:00", oslo), "2025-03-30 01:00, 2025-03-31 00:15, 2025-03-31 00:45");
    EXPECT_EQ(times("30 * * * *", "2025-03-30 00:00", oslo), "2025-03-30 00:30, 2025-03-30 01:30, 2025-03-30 02:30");
    EXPECT_EQ(times("30 2 * * *", "2025-10-26 00:00", oslo), "2025-10-26 00:30, 2025-10-27 01:30, 2025-10-28 01:30");
    EXPECT_EQ(times("30 2 * * *", "2025-10-26 01:10", oslo), "2025-10-27 01:30, 2025-10-28 01:30, 2025-10-29 01:30");
    EXPECT_EQ(times("30 * * * *", "2025-10-26 00:00", oslo), "2025-10-26 00:30, 2025-10-26 01:30, 2025-10-26 02:30");
}

// A random field, with the values that its text stands for.
struct RandomField {
    std::string text;
    std::set<int> values;

    RandomField(std::mt19937& random, int first, int last, unsigned percent_whole) {
        const auto between = [&](int least, int most) {
            return least + static_cast<int>(random() % (most - least + 1));
        };
        const bool is_whole = random() % 100 < percent_whole;
        for (int items = is_whole ? 1 : between(1, 3); items > 0; --items) {
            const bool is_star = is_whole || random() % 5 == 0;
            const int from = is_star ? first : between(first, last);
            const int to = is_star ? last : between(from, last);
            const int step = is_whole ? 1 : between(1, (last - first) / 2);
            text += (is_star ? "*" : std::to_string(from) + "-" + std::to_string(to)) + "/" + std::to_string(step);
            text += items > 1 ? "," : "";
            for (int value = from; value <= to; value += step) {
                values.insert(value);
            }
        }
    }
};

struct RandomCron {
    RandomField minutes, hours, days, months, weekdays;

    explicit RandomCron(std::mt19937& random)
        : minutes(random, 0, 59, 5), hours(random, 0, 23, 25), days(random, 1, 31, 60), months(random, 1, 12, 85),
          weekdays(random, 0, 7, 60) {}

    std::string text() const {
        return minutes.text + " " + hours.text + " " + days.text + " " + months.text + " " + weekdays.text;
    }

    bool matches(UnixTime local) const {
        const std::tm parts = parts_of(local);
        const bool has_day = days.values.contains(parts.tm_mday);
        const bool has_weekday = weekdays.values.contains(parts.tm_wday) || weekdays.values.contains(parts.tm_wday + 7);
        const bool needs_both = days.text[0] == '*' || weekdays.text[0] == '*';
        return minutes.values.contains(parts.tm_min) && hours.values.contains(parts.tm_hour) &&
               months.values.contains(parts.tm_mon + 1) &&
               (needs_both ? has_day && has_weekday : has_day || has_weekday);
    }
};

// Watches the clock minute by minute.
std::set<UnixTime> firings(const RandomCron& cron, const Zone& zone, UnixTime start, UnixTime end) {
    std::set<UnixTime> fired;
    UnixTime unseen = start + zone.first_offset;
    for (UnixTime time = start; time < end; time += minute) {
        const UnixTime local = time + zone.at(time).seconds_east;
        for (unseen = cron.hours.values.size() == 24 ? local : unseen; unseen <= local; unseen += minute) {
            if (cron.matches(unseen)) {
                fired.insert(time);
            }
        }
    }
    return fired;
}

TEST(Cron, AgreesWithWatchingTheClock) {
    std::mt19937 random(20); // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat
    const std::vector<UnixTime> shifts{hour, -hour, hour / 2, -hour / 2, 3 * hour, -3 * hour, day, -day};
    const auto below = [&](UnixTime limit) { return static_cast<UnixTime>(random() % limit); };
    int compared = 0;
    for (int round = 0; round < 400; ++round) {
        const RandomCron wanted(random);
        const Cron cron = parse_cron(wanted.text());
        if (cron.error) {
            ASSERT_TRUE(cron.error->view().starts_with("it would never run")) << wanted.text();
            continue;
        }
        const UnixTime start = (below(200000) - 20000) * day;
        const UnixTime end = start + 5 * day;
        Zone zone{(below(96) - 48) * 15 * minute};
        const UnixTime change = start + day + below(48) * hour / 2;
        zone.changes = {{change, zone.first_offset + shifts[below(8)]},
                        {change + (1 + below(96)) * hour / 2, zone.first_offset}};
        const std::set<UnixTime> fired = firings(wanted, zone, start, end);
        std::vector<UnixTime> froms{change - 1, change, change + 1, zone.changes[1].first};
        for (int i = 0; i < 20; ++i) {
            froms.push_back(i % 2 == 0 ? start + below(end - start) : change + below(240) * minute - hour);
        }
        for (const UnixTime from : froms) {
            const auto expected = fired.lower_bound(from);
            ASSERT_EQ(std::min(zone.next(cron, from), end), expected == fired.end() ? end : *expected)
                << wanted.text() << " from " << from << " in round " << round;
            compared += static_cast<int>(expected != fired.end());
        }
    }
    EXPECT_GT(compared, 5000);
}

} // namespace
} // namespace cdc
