#include "model/vault/sha1.hpp"

#include <bit>

namespace cdc::model {
namespace {

using Word = std::uint32_t;
using Sha1State = std::array<Word, 5>;

constexpr std::size_t block_size = 64;
constexpr std::size_t length_size = 8;

Word word_at(const char* bytes) {
    const auto byte = [&](int i) { return Word{static_cast<std::uint8_t>(bytes[i])}; };
    return byte(0) << 24 | byte(1) << 16 | byte(2) << 8 | byte(3);
}

// What a round adds for the middle three words of the state.
Word mixed(std::size_t round, Word b, Word c, Word d) {
    switch (round / 20) {
    case 0:
        return (d ^ (b & (c ^ d))) + 0x5a827999;
    case 1:
        return (b ^ c ^ d) + 0x6ed9eba1;
    case 2:
        return ((b & c) | (d & (b | c))) + 0x8f1bbcdc;
    default:
        return (b ^ c ^ d) + 0xca62c1d6;
    }
}

void add_block(Sha1State& state, const char* block) {
    std::array<Word, 16> words{};
    auto [a, b, c, d, e] = state;
#pragma GCC unroll 80
    for (std::size_t round = 0; round < 80; ++round) {
        const auto earlier = [&](std::size_t rounds) { return words[(round - rounds) % words.size()]; };
        const Word word = round < words.size() ? word_at(block + 4 * round)
                                               : std::rotl(earlier(3) ^ earlier(8) ^ earlier(14) ^ earlier(16), 1);
        words[round % words.size()] = word;
        const Word next = std::rotl(a, 5) + mixed(round, b, c, d) + e + word;
        e = d;
        d = c;
        c = std::rotl(b, 30);
        b = a;
        a = next;
    }
    state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
}

} // namespace

Sha1Digest sha1(std::string_view message) {
    const std::uint64_t bits = std::uint64_t{message.size()} * 8;
    Sha1State state{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    for (; message.size() >= block_size; message.remove_prefix(block_size)) {
        add_block(state, message.data());
    }
    std::array<char, 2 * block_size> tail{};
    tail[message.copy(tail.data(), message.size())] = '\x80';
    const std::size_t end = message.size() + length_size < block_size ? block_size : 2 * block_size;
    for (std::size_t i = 0; i < length_size; ++i) {
        tail[end - 1 - i] = static_cast<char>(bits >> (8 * i));
    }
    for (std::size_t start = 0; start < end; start += block_size) {
        add_block(state, &tail[start]);
    }
    Sha1Digest digest{};
    for (std::size_t i = 0; i < digest.size(); ++i) {
        digest[i] = static_cast<std::uint8_t>(state[i / 4] >> (24 - 8 * (i % 4)));
    }
    return digest;
}

} // namespace cdc::model
