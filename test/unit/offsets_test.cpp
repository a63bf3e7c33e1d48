#include "core/offsets.hpp"

#include <limits>
#include <vector>

#include <gtest/gtest.h>

namespace cdc::offsets {
namespace {

std::vector<std::uint8_t> packed(const Numbers& numbers) {
    std::array<std::uint8_t, most_bytes> bytes{};
    return {bytes.begin(), bytes.begin() + pack(numbers, bytes)};
}

TEST(Offsets, TakeNoMoreBytesThanTheyNeed) {
    EXPECT_EQ(packed({0, 0, 0, 0}), (std::vector<std::uint8_t>{0, 0}));
    EXPECT_EQ(packed({127, -128, 0, 128}), (std::vector<std::uint8_t>{0x11, 0x02, 0x7F, 0x80, 0x00, 0x80}));
}

TEST(Offsets, ComeBackAtEveryLength) {
    for (unsigned shift = 0; shift < 63; ++shift) {
        const std::int64_t edge = std::int64_t{1} << shift;
        const Numbers numbers{edge, -edge - 1, edge - 1, -edge};
        for (std::size_t place = 0; place < count; ++place) {
            ASSERT_EQ(unpack(packed(numbers), place), numbers[place]) << shift << ", " << place;
        }
    }
}

TEST(Offsets, SpanAnyDistance) {
    using Limits = std::numeric_limits<std::int64_t>;
    EXPECT_EQ(add(Limits::min(), unpack(packed({between(Limits::min(), 5)}), 0)), 5);
    EXPECT_EQ(add(-5, unpack(packed({between(-5, Limits::max())}), 0)), Limits::max());
}

TEST(Offsets, AreZeroWhereTheBytesEndTooSoon) {
    EXPECT_EQ(unpack({}, 0), 0);
    EXPECT_EQ(unpack(std::vector<std::uint8_t>{0x20, 0x00, 0x01}, 0), 0);
    EXPECT_EQ(unpack(packed({1, 1, 1, 1}), count), 0);
}

} // namespace
} // namespace cdc::offsets
