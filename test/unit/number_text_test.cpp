#include "core/number_text.hpp"

#include <gtest/gtest.h>

namespace cdc {
namespace {

String read_number(const char* text, const NumberMarks& marks) {
    const PlainNumber number = plain_number(text, marks);
    return number.fault == PlainNumber::Fault::none ? number.text : "fault";
}

TEST(NumberText, MarksAreRemovedOrReplaced) {
    EXPECT_EQ(read_number("1.234.567,89", {',', '.'}), "1234567.89");
    EXPECT_EQ(read_number("1234,5e-3", {',', '.'}), "1234.5e-3");
    EXPECT_EQ(read_number(",5", {','}), ".5");
    EXPECT_EQ(read_number("1\u202F234 567", {',', ' '}), "1234567");
    EXPECT_EQ(read_number("1\u2019234'567.5", {'.', '\''}), "1234567.5");
}

TEST(NumberText, OneCurrencySignAndOneSign) {
    for (const char* text :
         {"-$1,036.47", "1036.47-", "$-1,036.47", "($1,036.47)", "$ (1036.47)", "\u22121,036.47\u00A0€"}) {
        EXPECT_EQ(read_number(text, {'.', ','}), "-1036.47") << text;
    }
    for (const char* text : {"", "$", "$5€", "--5", "(-5)", "5$5", "$5k", "50¢", "5%", "NaN", "1.2.3"}) {
        EXPECT_EQ(plain_number(text, {'.', ','}).fault, PlainNumber::Fault::no_number) << text;
    }
}

TEST(NumberText, ThousandsComeInThrees) {
    for (const char* text : {"1,24", "1,2345", ",123", "0,123", "1234,567", "1,,234", "1,234,", "1,23.5"}) {
        EXPECT_EQ(plain_number(text, {'.', ','}).fault, PlainNumber::Fault::misplaced_mark) << text;
    }
}

TEST(NumberText, UndeclaredMarksAreNotGuessed) {
    EXPECT_EQ(plain_number("1,234", {}).fault, PlainNumber::Fault::unknown_mark);
    EXPECT_EQ(plain_number("1.234", {','}).fault, PlainNumber::Fault::unknown_mark);
    for (const char* text : {"1,234.5", "1,234,567", "1 234"}) {
        EXPECT_EQ(plain_number(text, {}).fault, PlainNumber::Fault::thousands_mark) << text;
    }
    for (const char* text : {"1.234,5", "1.234.567"}) {
        EXPECT_EQ(plain_number(text, {'.', ','}).fault, PlainNumber::Fault::swapped_marks) << text;
    }
}

TEST(NumberText, WholeNumbersMayEndInZeros) {
    EXPECT_EQ(plain_whole_number("-12.0", {}).text, "-12");
    EXPECT_EQ(plain_whole_number("1.200,00", {',', '.'}).text, "1200");
    EXPECT_EQ(plain_whole_number("-1.000", {}).fault, PlainNumber::Fault::unknown_mark);
    for (const char* text : {"1.5", "1.23457E+11", "1e0"}) {
        EXPECT_EQ(plain_whole_number(text, {}).fault, PlainNumber::Fault::not_whole) << text;
    }
}

TEST(NumberText, WritingGroupsTheWholePart) {
    EXPECT_EQ(marked_number("-123456.7891", {',', '.'}), "-123.456,7891");
    EXPECT_EQ(marked_number("1000", {'.', ','}), "1,000");
    EXPECT_EQ(marked_number("1.5e+300", {',', '.'}), "1,5e+300");
    EXPECT_EQ(marked_number("-Infinity", {',', '.'}), "-Infinity");
}

} // namespace
} // namespace cdc
