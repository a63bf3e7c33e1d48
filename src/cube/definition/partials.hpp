// The value columns of a cube's tables: parts of its measures that can be combined from finer cells.
#pragma once

#include "cube/definition/definition.hpp"

namespace cdc::cube {

struct Partial {
    enum class Kind { facts, last_day, sum, count, min, max, last };

    Kind kind;
    String source = {}; // a measure of the fact
    bool is_float = false;

    // Whether a column has the name of a partial, and so was not added by the table's owner.
    static bool is_name(const Cube& cube, StringView column);

    String name(const Cube& cube) const;
    Sql type() const;

    // Aggregates over facts, and over cells.
    Sql of_facts(const Cube& cube, const Sql& facts) const;
    Sql of_cells(const Cube& cube, const Sql& cells) const;

    // The partial's new value in `cell` when the facts of the cell `change` are added, or removed.
    Sql plus(const Cube& cube, const Sql& cell, const Sql& change) const;
    Sql minus(const Cube& cube, const Sql& cell, const Sql& change) const;

    // The condition under which minus() is wrong, as when the maximum is removed; empty if minus() is always right.
    Sql is_lost(const Cube& cube, const Sql& cell, const Sql& change) const;

    friend bool operator==(const Partial& a, const Partial& b) { return a.kind == b.kind && a.source == b.source; }
};

// The partials that the measures need. The first partial is the number of facts.
Vector<Partial> partials_of(const Cube& cube);
Vector<Partial> partials_of(const Vector<Measure>& measures);

// A measure as an aggregate over cells. Each cell counts with `weight`, 1 or -1, unless `weight` is empty.
Sql measure_of_cells(const Cube& cube, const Measure& measure, const Sql& cells, const Sql& weight);

} // namespace cdc::cube
