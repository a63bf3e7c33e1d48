// The measures that a cube is declared with.
#pragma once

#include "model/base/star.hpp"

namespace cdc::cube {

struct Cube;

enum class Aggregator { sum, count, min, max, avg, last, distinct };

enum class Period { year, quarter, month, day, fiscal_year, iso_year };

// A period of one of the cube's date dimensions.
struct DatePeriod {
    std::size_t dimension = 0;
    Period period = Period::year;

    friend bool operator==(const DatePeriod&, const DatePeriod&) = default;
};

// Which facts a measure takes in place of its cell's own. The cell goes back by each of `priors` in turn, and then
// reaches back to the start of the year `to_date`.
struct TimeFrame {
    Vector<DatePeriod> priors;
    std::optional<DatePeriod> to_date;

    bool moves(std::size_t dimension) const;
    TimeFrame without(std::size_t dimension) const;

    friend bool operator==(const TimeFrame&, const TimeFrame&) = default;
};

// ytd, prior and share repeat the aggregator and the column of the measure that they are taken of.
struct Measure {
    String name;
    Aggregator aggregator = Aggregator::sum;
    String column = {}; // of the fact; empty in count(*) and in a distinct count
    bool is_float = false;
    String counted = {}; // in a distinct count, a role or a column of the fact
    TimeFrame frame = {};
    std::optional<std::size_t> share_of = {}; // the dimension by whose total it is divided

    bool is_derived() const { return frame != TimeFrame() || share_of; }
};

// The measures that the option `measures` lists, or else the sum of each numeric measure of the fact. The cube's
// dimensions must have been chosen.
Vector<Measure> choose_measures(const Cube& cube);

} // namespace cdc::cube
