// The measures that a cube is declared with.
#pragma once

#include "model/base/star.hpp"

namespace cdc::cube {

enum class Aggregator { sum, count, min, max, avg, last };

struct Measure {
    String name;
    Aggregator aggregator = Aggregator::sum;
    String column = {}; // of the fact; empty in count(*)
    bool is_float = false;
};

// Those of the option `measures`, or else the sum of each numeric measure of the fact.
Vector<Measure> choose_measures(const catalog::Object& fact, const model::Star& star,
                                const std::optional<Strings>& declared);

} // namespace cdc::cube
