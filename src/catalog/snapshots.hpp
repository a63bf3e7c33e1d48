// The snapshots that consumers have yet to read.
//
// A table's snapshot is a copy of its rows, stored as inserts in its change table, so that schema changes, erasing and
// dumps treat it as they treat changes. Its commit row has a negative LSN, which keeps it out of every range of
// changes, and the snapshot's true LSN as its commit time. Cleanup removes the rows once no consumer lists them here.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// A range that begins after this includes the snapshots.
inline constexpr Lsn before_snapshots = -last_lsn;

struct TableSnapshot {
    ObjectId source;
    int32 round;    // from 1; the snapshots that one call takes share it
    Lsn commit_key; // the LSN and the transaction key of its commit row
};

// By round. They are all as of the consumer's cursor, which stays there until they are read.
Vector<TableSnapshot> snapshots_of(ObjectId consumer, Snapshot snapshot);

// The caller holds the consumer's lock.
void add_snapshot(ObjectId consumer, const TableSnapshot& snapshot);
void remove_snapshot(ObjectId consumer, ObjectId source);

// The commit key of a table's snapshot that no consumer lists any more.
std::optional<Lsn> abandoned_snapshot(ObjectId source);

} // namespace cdc::catalog
