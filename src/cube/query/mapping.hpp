// From the versions of a dimension to the places in an answer where their facts count.
#pragma once

#include "cube/query/conditions.hpp"
#include "cube/query/resolved_query.hpp"

namespace cdc::cube {

// The columns that say where a cell is. Dimensions and axes are counted from 0, and named from 1.
String member_coordinate(std::size_t dimension);
String operand_coordinate(std::size_t dimension); // true in a calculated cell, and in one that is there for a formula
String value_coordinate(std::size_t axis);        // of a column; on an axis of levels, the member's depth
String level_coordinate(std::size_t axis, std::size_t level);

struct Mapping {
    Sql query; // of `key`, the coordinates, and `weight`, 1 or -1, if it is weighted
    Strings coordinates;
    bool is_weighted = false;
};

// A version has a row for each place, so none if it is sliced away or its operator leaves it out.
// `versions`, a FROM item called `d`, stands in for the table of a date dimension.
Mapping map_dimension(const ResolvedQuery& resolved, std::size_t dimension, const Sql& versions = {});

} // namespace cdc::cube
