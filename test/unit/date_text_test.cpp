#include "core/date_text.hpp"

#include <gtest/gtest.h>

namespace cdc {
namespace {

TEST(DateText, DatesThatCountriesReadAlike) {
    for (const char* date :
         {"2024-02-01", "2024/2/1 10:00", "20240201", "1 Feb 2024", "February 1, 2024", "infinity"}) {
        EXPECT_TRUE(is_unambiguous_date(date)) << date;
    }
    for (const char* date : {"01/02/2024", "24-02-01", "01-Feb-24", "240201", "45323", "today"}) {
        EXPECT_FALSE(is_unambiguous_date(date)) << date;
    }
}

TEST(DateText, TimeIsSplitOffAtItsColon) {
    EXPECT_EQ(split_off_time("1 Feb 2024").date, "1 Feb 2024");
    EXPECT_EQ(split_off_time("2/1/2024, 1:30 PM").date, "2/1/2024");
    EXPECT_EQ(split_off_time("2/1/2024, 1:30 PM").time, "1:30 PM");
    EXPECT_EQ(split_off_time("2024-02-01T13:30:00+01:00").time, "13:30:00+01:00");
}

TEST(DateText, IsoDatesHaveOneShape) {
    for (const char* date :
         {"2024-02-01", "2024-02-01T10:00:00Z", "2024-02-01 10:00", "0044-03-15 BC", "12024-02-01"}) {
        EXPECT_TRUE(is_iso_date(date)) << date;
    }
    for (const char* date : {"", "2024", "24-02-01", "01-02-2024", "2024-02-011", "2024-02-01 1030"}) {
        EXPECT_FALSE(is_iso_date(date)) << date;
    }
    EXPECT_TRUE(is_year_day_month("YYYY-DD-MM"));
    for (const char* pattern : {"", "YYYY-MM-DD", "DD.MM.YYYY", "Day, DD Mon YYYY"}) {
        EXPECT_FALSE(is_year_day_month(pattern)) << pattern;
    }
}

TEST(DateText, ZeroIsNoDayOrMonth) {
    EXPECT_STREQ(zero_part_of("15/00/1980", "DD/MM/YYYY"), "month");
    EXPECT_STREQ(zero_part_of("0/1/1980", "FMDD/FMMM/YYYY"), "day");
    EXPECT_STREQ(zero_part_of("19800100 1200", "YYYYMMDD HH24MI"), "day");
    EXPECT_STREQ(zero_part_of("Monday, 00 Jan 1980", "Day, DD Mon YYYY"), "day");
    EXPECT_STREQ(zero_part_of("1980-000", "YYYY-DDD"), "day");
    EXPECT_STREQ(zero_part_of("1 day 0 1980", R"(DD "day" MM YYYY)"), "month");
    EXPECT_EQ(zero_part_of("000110", "YYMMDD"), nullptr);
    EXPECT_EQ(zero_part_of("10/10/00 00.00", "DD/MM/YY HH24.MI"), nullptr);
}

} // namespace
} // namespace cdc
