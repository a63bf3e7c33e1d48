// Four signed numbers in as few bytes as they need.
//
// The first two bytes have four bits for the length of each number, the first number's highest. The numbers follow in
// two's complement, highest byte first. Zero takes no bytes.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace cdc::offsets {

inline constexpr std::size_t count = 4;
inline constexpr std::size_t length_bytes = 2;
inline constexpr std::size_t most_bytes = length_bytes + count * sizeof(std::int64_t);

using Numbers = std::array<std::int64_t, count>;

// Returns how many bytes it has written.
constexpr std::size_t pack(const Numbers& numbers, std::span<std::uint8_t, most_bytes> bytes) {
    std::size_t end = length_bytes;
    unsigned lengths = 0;
    for (const std::int64_t number : numbers) {
        const auto bits = static_cast<std::uint64_t>(number);
        const unsigned length = number == 0 ? 0 : (64 - std::countl_zero(number < 0 ? ~bits : bits)) / 8 + 1;
        for (unsigned left = length; left > 0; --left) {
            bytes[end++] = static_cast<std::uint8_t>(bits >> (8 * (left - 1)));
        }
        lengths = lengths << 4U | length;
    }
    bytes[0] = static_cast<std::uint8_t>(lengths >> 8U);
    bytes[1] = static_cast<std::uint8_t>(lengths);
    return end;
}

// Zero if the bytes have no such number.
constexpr std::int64_t unpack(std::span<const std::uint8_t> bytes, std::size_t place) {
    if (bytes.size() < length_bytes || place >= count) {
        return 0;
    }
    const auto length_of = [&](std::size_t i) -> std::size_t {
        return i % 2 == 0 ? bytes[i / 2] / 16 : bytes[i / 2] % 16;
    };
    std::size_t start = length_bytes;
    for (std::size_t i = 0; i < place; ++i) {
        start += length_of(i);
    }
    const std::size_t end = start + length_of(place);
    if (end == start || end > bytes.size()) {
        return 0;
    }
    std::uint64_t bits = bytes[start] >= 0x80 ? ~std::uint64_t{0} : 0;
    for (std::size_t i = start; i < end; ++i) {
        bits = bits << 8U | bytes[i];
    }
    return static_cast<std::int64_t>(bits);
}

// Both wrap around, so that any two numbers have an offset.
constexpr std::int64_t between(std::int64_t base, std::int64_t value) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(base));
}
constexpr std::int64_t add(std::int64_t base, std::int64_t offset) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(base) + static_cast<std::uint64_t>(offset));
}

} // namespace cdc::offsets
