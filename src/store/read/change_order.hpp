// The true order of one transaction's changes to one key: see core/chain.hpp.
#pragma once

#include "store/read/change_reader.hpp"

namespace cdc::store {

// Reorders changes that are in firing order, and renumbers them to match.
void put_in_order(const catalog::Instance& instance, Vector<Change>& changes);

// Whether ordered changes go in a circle, one may have fired late and none replaced the original row, so that only the
// key's earlier state says where they began and ended. An update that changes nothing, or a rewrite, replaces the
// original unrecorded.
bool may_begin_anywhere(const catalog::Instance& instance, std::span<const Change> changes);

// Dropped columns don't count. Two absent rows are the same.
bool same_row(const catalog::Instance& instance, const capture::Image& a, const capture::Image& b);

} // namespace cdc::store
