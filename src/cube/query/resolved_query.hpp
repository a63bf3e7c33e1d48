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

struct Axis {
    enum class Kind {
        members, // by business key, each rolled up over its subtree if there is a tree
        levels,  // the members of every level of a declared hierarchy
        column,
    };

    String name; // as it was written
    std::size_t dimension = 0;
    Kind kind = Kind::members;
    const Hierarchy* hierarchy = nullptr; // of members, their tree; of a column, the tree that it is a level of
    bool is_whole = false;                // it has the members outside the tree too
    String column = {};
    std::size_t level = 0; // from 1

    const Hierarchy* tree() const { return kind == Kind::levels ? nullptr : hierarchy; }
};

struct Slice {
    Axis axis;
    Strings values = {};
    bool has_null = false;
};

// All that is asked of one dimension.
struct DimensionUse {
    Vector<std::size_t> axes; // places in ResolvedQuery::axes
    Vector<Slice> slices;
    std::optional<std::size_t> member_axis;
    std::optional<std::size_t> member_slice; // a place in `slices`
    FormulaIds shown;                        // the calculated members that are in the answer
    FormulaIds solved;                       // those, and the ones that they use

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
