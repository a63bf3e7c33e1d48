// The bounds of the change feed.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

// The lowest LSN from which every change of an instance is retained, by the active snapshot.
Lsn min_lsn(ObjectId instance);

// The highest LSN up to which an instance has all its changes: the horizon, unless it is a transform's store.
Lsn max_lsn(ObjectId instance, Lsn horizon, Snapshot snapshot);

// Refuses a range that would give a short answer.
void check_feed_range(ObjectId instance, Lsn from, Lsn to);

void check_row_filter(const String& option, const Strings& allowed);

// The commit time of a retained transaction, or of a first load.
std::optional<TimestampTz> time_of(Lsn lsn);

// The nearest transaction with changes on one side of a time, such as "largest less than", up to the horizon.
std::optional<Lsn> lsn_near(const String& relation, TimestampTz time);

} // namespace cdc::store
