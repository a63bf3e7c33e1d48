// Consumers: named positions in the change feed, which cleanup respects.
#pragma once

#include "capture/commit_log.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

// Creates one for the current user that has read up to `start`, or checks that theirs has these sources. With
// `replace`, theirs takes the sources and keeps its position. A snapshot needs prepare_snapshots() before `start` is
// chosen.
catalog::Object create_consumer(const String& name, const Vector<ObjectId>& sources, Lsn start, bool replace,
                                bool takes_snapshot);

// Moves a consumer to the horizon that the calling statement sees, so that it also sees all of the range. It stops
// where a transform among its sources does.
capture::Range next_range(const catalog::Object& consumer);

// Creates or moves the consumer that stands for another database.
void acknowledge(const String& name, ObjectId source, Lsn lsn);

} // namespace cdc::store
