// What a sink ships: the versions of a store, or the rows of a model's table.
#pragma once

#include "catalog/instance.hpp"
#include "sink/source/definition.hpp"

namespace cdc::sink {

// The columns that identify a row of a model, a cube or a transform without history, as its table is now. They may have
// NULLs. A transform with a single row has none.
Strings row_key(const catalog::Object& model);

// Refuses a role that may not read every row and column of a source, past versions included.
void require_readable(ObjectId source, Oid role);

// Has a model's table leave a `changed` mark for each row that is written from now on, or stop doing so once no sink
// depends on it. Call it after the sinks' dependencies have changed. It does nothing for a capture instance.
void track_changes(ObjectId source);

// An error if a model's table could have changed without leaving a mark.
void require_tracked(ObjectId source);

} // namespace cdc::sink
