// Which keys a partition holds, as its bounds say. A store finds that partition's rows by them, also once it is gone.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

struct PartitionScope {
    Sql condition = "true";   // on the key: see key_order.hpp
    bool is_exact = false;    // or else other partitions' keys may meet the condition too
    Vector<int32> parts = {}; // the key's positions that the condition bounds, from the top of the tree down
    double rows = 0;          // the planner's estimate for the partition
};

// The scope of a partition of the source, at any depth, or of one that the running command has detached or dropped.
PartitionScope scope_of(const catalog::Instance& instance, Oid partition);

// The key's positions by which the source is partitioned, from the top down.
Vector<int32> partitioning_parts(const catalog::Instance& instance);

// Gives the current table an index that begins with these parts of the key, unless it has one.
void index_key_parts(const catalog::Instance& instance, const Vector<int32>& parts);

} // namespace cdc::store
