// Which of the combinations of some dimensions are worth storing as aggregates.
#pragma once

#include <cstdint>

#include "core/memory.hpp"

namespace cdc {

// One bit for each dimension.
using Combination = std::uint32_t;

inline constexpr std::size_t max_lattice_dimensions = 12;

constexpr Combination only(std::size_t dimension) {
    return Combination{1} << dimension;
}

constexpr bool covers(Combination whole, Combination part) {
    return (whole & part) == part;
}

// How many rows to sample, so that estimating takes about as long for any number of dimensions.
std::size_t sample_size(std::size_t dimensions);

// The estimated row count of each combination, indexed by combination, from a random sample of a table: one column of
// keys for each dimension.
Vector<double> estimate_rows(const Vector<Vector<std::int64_t>>& sample, double table_rows);

// Picks `count` combinations, each time the one that saves the most rows over queries on every combination. A query
// reads the smallest picked one that covers it, or else the table. `has_top` says that the table is itself the
// combination of all the dimensions.
Vector<Combination> choose_greedily(const Vector<double>& rows, double table_rows, bool has_top, std::size_t count);

} // namespace cdc
