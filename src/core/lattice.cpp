#include "core/lattice.hpp"

#include <algorithm>
#include <bit>

namespace cdc {
namespace {

// The finalizer of SplitMix64.
std::uint64_t scramble(std::uint64_t value) {
    value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27U)) * 0x94d049bb133111eb;
    return value ^ (value >> 31U);
}

// Haas and Stokes's estimator, which ANALYZE uses too: values seen only once hint at others that were not seen.
double estimate_distinct(Vector<std::uint64_t> hashes, double table_rows) {
    std::uint64_t* const end = hashes.data() + hashes.size();
    std::sort(hashes.data(), end);
    double distinct = 0;
    double single = 0;
    for (const std::uint64_t* first = hashes.data(); first != end; ++distinct) {
        const std::uint64_t* next = first + 1;
        while (next != end && *next == *first) {
            ++next;
        }
        single += next - first == 1 ? 1 : 0;
        first = next;
    }
    const auto sampled = static_cast<double>(hashes.size());
    return sampled == 0 ? 0
                        : sampled * distinct / (sampled - single + single * sampled / std::max(table_rows, sampled));
}

template <class Visit>
void for_each_part(Combination whole, const Visit& visit) {
    for (Combination part = whole; part != 0; part = (part - 1) & whole) {
        visit(part);
    }
    visit(0);
}

} // namespace

std::size_t sample_size(std::size_t dimensions) {
    return std::clamp<std::size_t>((std::size_t{1} << 22U) >> dimensions, 2048, 32768);
}

// In Gray code each combination differs from the last by one dimension, which a row's hash takes in or out by XOR.
Vector<double> estimate_rows(const Vector<Vector<std::int64_t>>& sample, double table_rows) {
    Vector<double> rows(only(sample.size()), std::min(table_rows, 1.0));
    Vector<std::uint64_t> hashes(sample.empty() ? 0 : sample.front().size(), 0);
    for (Combination step = 1; step < rows.size(); ++step) {
        const int dimension = std::countr_zero(step);
        const std::int64_t* key = sample[dimension].data();
        const std::uint64_t salt = scramble(dimension + 1);
        for (std::uint64_t& hash : hashes) {
            hash ^= scramble(static_cast<std::uint64_t>(*key++) + salt);
        }
        rows[step ^ (step >> 1U)] = estimate_distinct(hashes, table_rows);
    }
    return rows;
}

// Harinarayan, Rajaraman and Ullman's algorithm. A benefit never grows, so a combination that can't win is not worked
// out again.
Vector<Combination> choose_greedily(const Vector<double>& rows, double table_rows, bool has_top, std::size_t count) {
    const std::size_t candidates = rows.size() - (has_top ? 1 : 0);
    Vector<double> cost(rows.size(), table_rows);
    Vector<double> benefit(candidates, table_rows * static_cast<double>(rows.size()) + 1);
    Vector<Combination> chosen;
    while (chosen.size() < std::min(count, candidates)) {
        Combination best = 0;
        double most = -1;
        for (Combination candidate = 0; candidate < candidates; ++candidate) {
            if (double& saved = benefit[candidate]; saved > most) {
                saved = 0;
                for_each_part(candidate,
                              [&](Combination part) { saved += std::max(cost[part] - rows[candidate], 0.0); });
                best = saved > most ? candidate : best;
                most = std::max(saved, most);
            }
        }
        for_each_part(best, [&](Combination part) { cost[part] = std::min(cost[part], rows[best]); });
        benefit[best] = -1;
        chosen.push_back(best);
    }
    return chosen;
}

} // namespace cdc
