// Where a sink's sources stand. A shipment needs them **level**: there is an LSN up to which each is complete, and
// above which none has applied a change.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

// All that an object reads, directly or not, each after what it reads itself.
Vector<catalog::Object> upstream_of(ObjectId object);

// The highest LSN at which a sink's sources are level; nothing if there is none.
std::optional<Lsn> level_position(ObjectId sink, Snapshot snapshot);

// The LSN to which all of `upstream` must be applied for the sources to be level: as far as any of it has come.
Lsn furthest_position(const Vector<catalog::Object>& upstream);

// Something upstream that applying won't bring to that LSN, as in `capture instance "t", which is paused`. Empty if
// there is none.
String find_obstacle(const Vector<catalog::Object>& upstream);

// The instant up to which a sink's sources have every change. The snapshot sees all commits up to `settled`.
TimestampTz complete_until(ObjectId sink, Lsn settled, Snapshot snapshot);

} // namespace cdc::control
