// The ways in which queries and formulas name a dimension's members.
#pragma once

#include "cube/definition/definition.hpp"

namespace cdc::cube {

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

// Both ends are included.
struct Range {
    std::optional<String> from, to;
};

// Some members of an axis: those that are listed, or else those in a range.
struct Slice {
    Axis axis;
    Strings values = {};
    bool has_null = false;
    std::optional<Range> range = {};
};

// An error if the cube has no such axis.
Axis resolve_axis(const Cube& cube, const String& written);

bool is_same_column(const Axis& a, const Axis& b);

} // namespace cdc::cube
