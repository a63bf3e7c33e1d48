// The columns that a parent-child dimension has for each of its trees, and their values for a member.
#pragma once

#include "model/dimension/tree_timelines.hpp"
#include "model/dimension/versions.hpp"
#include "model/base/star.hpp"

namespace cdc::model {

// The names of the columns.
Vector<StarHierarchy> trees_of(const Definition& definition);

// A tree's columns are its levels, and then these. The last two need operators.
enum TreeColumn { depth_column, is_leaf_column, path_column, tree_order_column, signs_column, sign_column };

Vector<Attribute> tree_attributes(const StarHierarchy& tree, const TreeTimelines& timelines);

// Fills all of a tree's columns but is_leaf. Returns what is wrong with an operator, if anything.
const ErrorData* fill_tree_columns(const TreeTimelines& timelines, const Lineage& lineage, Cells levels, Cells others);

// Takes out of a version's columns what its ancestors, or it itself, had from a forgotten row during [from, to). The
// child of an ancestor that is gone becomes the root.
void erase_places(const TreeTimelines& timelines, KeyCache<Vector<TreeTimelines::ForgottenPlace>>& places,
                  TimestampTz from, TimestampTz to, Cells levels, Cells others);

// Like erase_places(), for tree_order. Every version has that from the member's last place, whose columns are
// `last_place` and whose period is [from, to).
void erase_from_order(const TreeTimelines& timelines, KeyCache<Vector<TreeTimelines::ForgottenPlace>>& places,
                      Cells last_place, TimestampTz from, TimestampTz to, Cells others);

} // namespace cdc::model
