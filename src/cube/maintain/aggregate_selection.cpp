#include "cube/maintain/aggregate_selection.hpp"

#include <bit>
#include <cmath>

#include "cube/maintain/tables.hpp"

namespace cdc::cube {
namespace {

// What an empty cube supposes of each dimension.
constexpr double supposed_members = 10;

// The sample has the same rows each time, so that the same data gives the same choice.
Vector<double> sampled_sizes(const Cube& cube, int64 rows) {
    Vector<Sql> keys;
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        if (const Sql key = Identifier{cube.dimensions[i].fact_column}; covers(cube.optimized, only(i))) {
            keys.push_back(cube.dimensions[i].is_attribute ? "dense_rank() OVER (ORDER BY " + key + ")" : key);
        }
    }
    const double share = std::min(static_cast<double>(sample_size(keys.size())) / static_cast<double>(rows), 1.0);
    Vector<Vector<std::int64_t>> sample(keys.size());
    pg::for_each_row(sql("SELECT {keys} FROM {table} TABLESAMPLE bernoulli ($1) REPEATABLE (0)",
                         {{"keys", join(keys)}, {"table", pg::name_of(cube.table())}}),
                     {100 * share}, {}, [&](const pg::Row& row) {
                         for (std::size_t i = 0; i < keys.size(); ++i) {
                             sample[i].push_back(row.get<int64>(static_cast<int>(i)));
                         }
                     });
    return estimate_rows(sample, static_cast<double>(rows));
}

double supposed_size(Combination dimensions) {
    return std::pow(supposed_members, std::popcount(dimensions));
}

// The lattice numbers only the optimized dimensions.
Combination in_cube(Combination in_lattice, Combination optimized) {
    Combination dimensions = 0;
    for (; optimized != 0; optimized &= optimized - 1, in_lattice >>= 1U) {
        dimensions |= (in_lattice & 1U) << std::countr_zero(optimized);
    }
    return dimensions;
}

} // namespace

Vector<Combination> choose_aggregates(const Cube& cube, int64 rows) {
    Vector<double> sizes(only(std::popcount(cube.optimized)));
    const bool is_measured = rows > 0 && sizes.size() > cube.max_aggregates && cube.max_aggregates > 0;
    if (is_measured) {
        sizes = sampled_sizes(cube, rows);
    } else {
        std::generate(sizes.begin(), sizes.end(), [next = Combination{}]() mutable { return supposed_size(next++); });
    }
    Vector<Combination> chosen =
        choose_greedily(sizes, is_measured ? static_cast<double>(rows) : supposed_size(cube.all_dimensions()),
                        cube.optimized == cube.all_dimensions(), cube.max_aggregates);
    for (Combination& combination : chosen) {
        combination = in_cube(combination, cube.optimized);
    }
    return chosen;
}

} // namespace cdc::cube
