#include "core/sha1.hpp"

#include <algorithm>
#include <bit>

namespace cdc {
namespace {

constexpr std::size_t sha1_block = 64;
using Sha1State = std::array<std::uint32_t, 5>;

void add_sha1_block(Sha1State& state, const char* block) {
    std::array<std::uint32_t, 16> words{};
    for (std::size_t i = 0; i < words.size(); ++i) {
        const auto byte = [&](std::size_t place) {
            return std::uint32_t{static_cast<std::uint8_t>(block[4 * i + place])};
        };
        words[i] = byte(0) << 24U | byte(1) << 16U | byte(2) << 8U | byte(3);
    }
    auto [a, b, c, d, e] = state;
#pragma GCC unroll 80
    for (std::size_t i = 0; i < 80; ++i) {
        std::uint32_t& word = words[i % 16];
        if (i >= 16) {
            word = std::rotl(words[(i + 13) % 16] ^ words[(i + 8) % 16] ^ words[(i + 2) % 16] ^ word, 1);
        }
        const std::uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5A827999
                                    : i < 40 ? (b ^ c ^ d) + 0x6ED9EBA1
                                    : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC
                                             : (b ^ c ^ d) + 0xCA62C1D6;
        const std::uint32_t next = std::rotl(a, 5) + mixed + e + word;
        e = d;
        d = c;
        c = std::rotl(b, 30);
        b = a;
        a = next;
    }
    state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
}

} // namespace

Sha1 sha1(std::string_view message) {
    Sha1State state{0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    const std::uint64_t bits = 8 * std::uint64_t{message.size()};
    for (; message.size() >= sha1_block; message.remove_prefix(sha1_block)) {
        add_sha1_block(state, message.data());
    }
    std::array<char, 2 * sha1_block> tail{};
    *std::copy(message.begin(), message.end(), tail.begin()) = '\x80';
    const std::size_t end = message.size() < sha1_block - sizeof(bits) ? sha1_block : tail.size();
    for (std::size_t i = 0; i < sizeof(bits); ++i) {
        tail[end - 1 - i] = static_cast<char>(bits >> (8 * i));
    }
    for (std::size_t start = 0; start < end; start += sha1_block) {
        add_sha1_block(state, tail.data() + start);
    }
    Sha1 digest{};
    for (std::size_t i = 0; i < digest.size(); ++i) {
        digest[i] = static_cast<std::uint8_t>(state[i / 4] >> (24 - 8 * (i % 4)));
    }
    return digest;
}

} // namespace cdc
