// Enforcing the retentions, in small steps.
#pragma once

#include "catalog/object.hpp"

namespace cdc::store {

// Whether a step could find anything to do. Cheap, and takes no lock on the table.
bool may_need_cleanup(const catalog::Object& table);

struct CleanupStep {
    int64 removed = 0; // changes and closed versions
    bool has_more = false;
};

// Removes some of what is past its retention, applied, and needed by no consumer, model or sink. The caller holds the
// table's lock.
CleanupStep clean_up(const catalog::Object& table);

// Whether a table has applied changes above an LSN whose retention ran out at least `grace` microseconds ago.
bool has_expired_changes(const catalog::Object& table, Lsn after, int64 grace = 0);

// Whether a consumer has yet to read a snapshot of a table that is older than the table's retention by `grace` or more.
bool has_expired_snapshot(const catalog::Object& table, ObjectId consumer, int64 grace = 0);

// The consumers, models and sinks that keep changes or versions which are past their retention.
Strings holding_back_cleanup(const catalog::Object& table);

// Removes old lines of the error log, horizons that a publisher had to leave, and the numbers of dropped owners.
void clean_up_catalog();

} // namespace cdc::store
