// Removing the rows of a dropped or detached partition from a store, with their history, without recording a change.
//
// Their changes stay in the change table until they expire, so a consumer gets all that happened before the drop.
#pragma once

#include "store/load/sweep.hpp"

namespace cdc::store {

// How far a table is applied, and how far the slowest of its models has read.
struct ReadThrough {
    Lsn by_store;
    Lsn by_models;
};

// Gets a query for the keys of a partition, before the first of them goes.
using KeyVisitor = FunctionRef<void(const Sql& keys)>;

// Forgets the partitions whose last changes are applied and read. Returns whether another piece can follow now. The
// caller holds the instance's lock.
bool forget_partitions(const catalog::Instance& instance, ReadThrough read, Pace pace, KeyVisitor before);

} // namespace cdc::store
