// How far an object has come. A table or model has no cursor until its first load is whole.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

struct Cursor {
    Lsn lsn = no_lsn; // everything up to here is applied
    TimestampTz applied_at = 0;
    Lsn min_lsn = no_lsn;                  // the lowest LSN whose changes are all retained
    TimestampTz history_from = DT_NOBEGIN; // the first instant whose state is retained
    int64 file_stamp = 0;                  // of the change table, when its commit rows last listed the right pages
    Lsn remote_lsn = no_lsn;               // how far a remote source is pulled, by its own LSNs
    Lsn compared_lsn = no_lsn;             // the last comparison with the source has mended all changes up to here
    Lsn unversioned_lsn = last_lsn;        // each applied change above this has made a version that starts at its LSN

    friend bool operator==(const Cursor&, const Cursor&) = default;
};

std::optional<Cursor> read_cursor(ObjectId id, Snapshot snapshot);

// The latest committed cursor.
std::optional<Cursor> read_cursor(ObjectId id);

// The cursor of an object that must have had its first load.
Cursor require_cursor(ObjectId id, Snapshot snapshot);

// The caller holds the object's lock.
void write_cursor(ObjectId id, const Cursor& cursor);
void advance_cursor(ObjectId id, Lsn lsn);
void delete_cursor(ObjectId id);

} // namespace cdc::catalog
