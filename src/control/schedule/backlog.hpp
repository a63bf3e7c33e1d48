// What tasks, tables and models have yet to apply.
#pragma once

#include "catalog/cursor.hpp"
#include "catalog/object.hpp"

namespace cdc::control {

// How far an object is complete. An idle one's cursor stays behind, so that it writes nothing, yet it is complete up to
// the horizon. Nothing before its first load.
std::optional<Lsn> applied_through(const catalog::Object& object, Snapshot snapshot);

// The instances that feed an object or the transforms that it reads, each with the LSN after which its commits have yet
// to reach the object.
Map<ObjectId, Lsn> positions_of(ObjectId object, Snapshot snapshot);

// The next instant at which a transform or a fact with `every` is evaluated; infinity for any other object.
TimestampTz next_instant(const catalog::Object& object);

// The latest such instant that has passed, and at which an object has yet to be evaluated. The horizon must
// reach it, even if nothing commits.
TimestampTz last_due_instant();

// Where to start looking for a task's changed tables. One that is behind this is paused or due.
Lsn task_position(ObjectId task);

// The tables of a task that are due or have changed, the one that has waited longest first, and how far to apply them.
struct ApplyBatch {
    Vector<catalog::Object> tables;
    Lsn through = no_lsn;
    int64 changes = 0; // that count towards its limit
};

// A batch ends early, between two transactions, once it has so many changes above an LSN.
struct BatchLimit {
    int64 changes = PG_INT64_MAX;
    Lsn above = no_lsn;
};

ApplyBatch next_batch(const catalog::Object& task, Lsn through, BatchLimit limit = {});

// The part of a range in which none of some tables has many more changes than `limit`, and the most that one has there.
struct Piece {
    Lsn through;
    int64 changes;
};
Piece first_piece(const Vector<ObjectId>& tables, Lsn after, Lsn through, int64 limit);

// The first commit to a table, up to an LSN, that neither the table nor its task has passed.
std::optional<Lsn> first_waiting(ObjectId table, Lsn task_position, Lsn through);

// How far a model can be applied now; nothing if it must wait or has no need to.
std::optional<Lsn> model_bound(const catalog::Object& model);

// The tables that may need Run::fetch(): those that are due or stale, and those without triggers.
Set<ObjectId> tables_to_fetch();

} // namespace cdc::control
