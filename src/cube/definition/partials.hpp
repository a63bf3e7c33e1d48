// The value columns of a cube's tables: parts of its measures that can be combined from finer cells.
#pragma once

#include "cube/definition/definition.hpp"

namespace cdc::cube {

struct Partial {
    enum class Kind { facts, last_day, sum, count, min, max, last };

    Kind kind;
    String source = {}; // a measure of the fact
    bool is_float = false;

    // Whether a column is called like one, and so is not one that the table's owner added.
    static bool is_name(const Cube& cube, StringView column);

    String name(const Cube& cube) const;
    Sql type() const;

    // Aggregates over facts, and over cells.
    Sql of_facts(const Cube& cube, const Sql& facts) const;
    Sql of_cells(const Cube& cube, const Sql& cells) const;

    // What it becomes in `cell` when the facts of the cell `change` come, or go.
    Sql plus(const Cube& cube, const Sql& cell, const Sql& change) const;
    Sql minus(const Cube& cube, const Sql& cell, const Sql& change) const;

    // When minus() can't tell, as for a maximum that goes; empty if it always can.
    Sql is_lost(const Cube& cube, const Sql& cell, const Sql& change) const;

    friend bool operator==(const Partial& a, const Partial& b) { return a.kind == b.kind && a.source == b.source; }
};

// The first is the number of facts.
Vector<Partial> partials_of(const Cube& cube);
Vector<Partial> partials_of(const Vector<Measure>& measures);

// A measure as an aggregate over cells. Each counts with `weight`, 1 or -1, if there is one.
Sql measure_of_cells(const Cube& cube, const Measure& measure, const Sql& cells, const Sql& weight);

} // namespace cdc::cube
