// The dimensions of an exported schema.
//
// Mondrian knows neither operators nor history. So a tree is a view with a row for each version and each member that it
// was under: a member's data member then has the facts of its whole subtree, and hidden dimensions over the same view
// split them by sign.
#pragma once

#include "cube/mondrian/mdx.hpp"

namespace cdc::cube {

inline constexpr const char* all_member = "#all";

// The hidden dimensions. Each has one level, of this name.
inline constexpr const char* hidden_level = "value";
String sign_dimension(const Dimension& dimension, const Hierarchy& tree); // how a fact counts in a member of the tree
String total_dimension(const Dimension& dimension);                       // how it counts in the total, 0 if not at all
inline constexpr const char* day_dimension = "hdr__day";

// The name of a hierarchy within its dimension.
String exported_hierarchy(const Dimension& dimension, const Hierarchy& hierarchy);

// The attributes that are hierarchies of one level.
Strings exported_attributes(const Dimension& dimension);

void write_dimensions(Xml& xml, const Cube& cube, const Calculations& calculations);

} // namespace cdc::cube
