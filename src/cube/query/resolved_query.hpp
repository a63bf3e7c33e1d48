// What a query asks of a cube, with its names resolved.
#pragma once

#include "cube/definition/calculated.hpp"

namespace cdc::cube {

struct Request {
    Strings axes;
    std::optional<Strings> measures;
    std::optional<pg::Value> slice; // jsonb
    bool as_is = false;
};

// The formulas that a query needs of one level or attribute.
struct LevelFormulas {
    int number;                      // as Calculations counts dimensions
    std::optional<std::size_t> axis; // a place in ResolvedQuery::axes
    FormulaIds shown;
    FormulaIds solved = {};
};

// All that is asked of one dimension.
struct DimensionUse {
    Vector<std::size_t> axes; // places in ResolvedQuery::axes
    Vector<Slice> slices;
    std::optional<std::size_t> member_axis;
    std::optional<std::size_t> member_slice; // a place in `slices`
    FormulaIds shown;                        // the calculated members that are in the answer
    FormulaIds solved;                       // those, and the ones that they use
    Vector<LevelFormulas> levels;

    bool is_left_out() const { return axes.empty() && slices.empty(); }
};

struct ResolvedQuery {
    ResolvedQuery(const Cube& of_cube, const Request& request);

    const Cube& cube;
    Calculations calculations;
    Vector<Axis> axes;
    Vector<DimensionUse> uses; // one for each dimension
    Strings measures;
    Vector<Measure> stored_measures; // those that it takes to answer
    Vector<FormulaIds> steps;
    bool as_is;
};

} // namespace cdc::cube
