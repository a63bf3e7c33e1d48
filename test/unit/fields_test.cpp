#include "core/fields.hpp"

#include <gtest/gtest.h>

namespace cdc {
namespace {

TEST(Fields, EmptyRowsHaveOnlyBlanksAndEmptyQuotes) {
    for (const char* line : {"", " ", ",,", " , ,", R"("","")"}) {
        EXPECT_TRUE(is_empty_row(line, {})) << line;
    }
    for (const char* line : {"0", ",,a", R"(",")", R"("""")", ";;"}) {
        EXPECT_FALSE(is_empty_row(line, {})) << line;
    }
    EXPECT_TRUE(is_empty_row("\t\t", {.delimiter = '\t'}));
}

TEST(Fields, QuotesBelongAroundFields) {
    EXPECT_EQ(quoting_of("a,b", {}).state, Quoting::State::none);
    for (const char* line : {R"("a",b)", R"("a ""b"", c",)", R"( "a" ,"")", R"("a\",b)"}) {
        EXPECT_EQ(quoting_of(line, {}).state, Quoting::State::sound) << line;
    }
    for (const char* line : {R"(5" disk)", R"("a"b)", R"("a" "b")", R"(a,say "b")", R"("say \"hi\"")"}) {
        EXPECT_EQ(quoting_of(line, {}).state, Quoting::State::stray) << line;
    }
    for (const char* line : {R"(")", R"(a,"b"")", "\"a\nb,c"}) {
        EXPECT_EQ(quoting_of(line, {}).state, Quoting::State::open) << line;
    }
}

TEST(Fields, AFaultIsTracedToItsField) {
    const Quoting quoting = quoting_of("\"a\nb\",5\" disk", {});
    EXPECT_EQ(quoting.field, 6U);
    EXPECT_EQ(quoting.stop, 7U);
}

TEST(Fields, AnEscapeReplacesDoubledQuotes) {
    const Dialect dialect{.escape = '\\'};
    for (const char* line : {R"("say \"hi\"")", R"("a\\",b)", R"("a\b","")", R"(a\,"b")"}) {
        EXPECT_EQ(quoting_of(line, dialect).state, Quoting::State::sound) << line;
    }
    EXPECT_EQ(quoting_of(R"("a""b")", dialect).state, Quoting::State::stray);
    EXPECT_EQ(quoting_of(R"("a\")", dialect).state, Quoting::State::open);
}

TEST(Fields, LinesEndInThreeWays) {
    EXPECT_EQ(count_line_ends("a\nb\r\nc\rd\r\r\n"), 5U);
    EXPECT_EQ(count_filled_lines("a\r\n,,\n\nb", {}), 2U);
}

TEST(Fields, ExtensionsOfOtherKindsOfFile) {
    EXPECT_EQ(foreign_extension("/out/a.csv.GZ"), ".gz");
    EXPECT_EQ(foreign_extension("a.Parquet"), ".parquet");
    for (const char* path : {"", "gz", "/out.zip/a", "a.gz.csv", "a.txt"}) {
        EXPECT_EQ(foreign_extension(path), "") << path;
    }
}

TEST(Fields, FormulasButNotNumbers) {
    for (const char* value : {"=1", " =1", "@a", "+A1", "-1+1", "-cmd"}) {
        EXPECT_TRUE(looks_like_formula(value)) << value;
    }
    for (const char* value : {"", "-", "-5", "+33 (0) 1-23", "a=1", "-1,5%"}) {
        EXPECT_FALSE(looks_like_formula(value)) << value;
    }
}

} // namespace
} // namespace cdc
