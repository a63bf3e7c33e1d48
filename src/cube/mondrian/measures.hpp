// The measures of an exported schema. Mondrian reads sums, counts and extremes; hidden formulas roll them up each tree.
#pragma once

#include "cube/mondrian/mdx.hpp"
#include "cube/definition/partials.hpp"

namespace cdc::cube {

class MondrianMeasures {
public:
    MondrianMeasures(const Cube& cube, const Calculations& calculations);

    // The name of the measure that Mondrian reads a column of the cube's tables as; empty if there is none.
    String stored_name(const Partial& partial) const;

    // The hidden dimensions that distinct counts need.
    void write_dimensions(Xml& xml) const;
    void write_stored(Xml& xml) const;
    void write_calculated(Xml& xml) const;

private:
    struct Tree {
        const Dimension* dimension;
        const Hierarchy* hierarchy;
    };

    // A partial once it is rolled up the first `trees` trees.
    String rolled_name(const Partial& partial, std::size_t trees) const;
    String rolled_formula(const Partial& partial, std::size_t tree) const;

    // These write the hidden members that their formula needs, with names that start with `name`.
    String formula_of(Xml& xml, const Measure& measure, const String& name) const;
    String aggregate_formula(const Measure& measure) const;
    String distinct_formula(Xml& xml, const Measure& measure, const String& name) const;

    const Cube& cube_;
    Vector<Measure> shown_;
    Vector<Partial> partials_;
    Strings counted_;
    Vector<Tree> trees_;
};

} // namespace cdc::cube
