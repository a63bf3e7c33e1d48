// What has changed in a model's table, for the models that read it. Captured tables have their log for this.
//
// A snapshot sees a table and its journal alike, so a reader takes both, and the position that it has read to, from
// one.
#pragma once

#include "catalog/object.hpp"

namespace cdc::model {

// Makes a model keep a journal from now on for a reader, which has it among its dependencies and starts by reading the
// whole table. A reader holds the locks of the models that it follows while it is applied.
void keep_journal(const catalog::Object& model, ObjectId reader);

// What one reader has yet to read of one model, by the active snapshot.
class Unread {
public:
    Unread(ObjectId reader, ObjectId model);

    bool any() const { return first_batch_.has_value(); }

    // Whether the reader has to read the whole table instead: it is new, or the table was reshaped or refilled.
    bool must_start_over() const { return first_batch_ == 0; }

    // A query for the rows that came (hdr__sign is 1) and went (-1); an update is one of each. A fact's have all its
    // columns. A dimension's have the surrogate key, the business key, start_date and each tree's `sign`, and an update
    // of other columns is left out, as are the unknown and inferred members when they are added.
    Sql rows() const;

    void mark_read() const;

private:
    ObjectId reader_;
    ObjectId model_;
    std::optional<int64> first_batch_;
};

// Removes from a model's journal what every reader has read, from a batch on. The slowest reader removes the rest.
void trim_journal(ObjectId model, int64 first_batch = 0);

// The readers of a model that have yet to read some of its changes.
Vector<ObjectId> readers_behind(ObjectId model);

// Whether any model that this one reads has changes for it.
bool has_unread(ObjectId reader);

} // namespace cdc::model
