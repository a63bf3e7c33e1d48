// How far a sink's copy in pieces has come. It is counted in the timetable, so a restart begins the count anew.
#pragma once

#include "catalog/object.hpp"
#include "sink/source/definition.hpp"

namespace cdc::control {

// The sources that a sink has yet to copy.
Vector<sink::SourceEntry> awaited_copies(const catalog::Object& sink, Snapshot snapshot);

// Counts a piece. `awaited` is from before it was shipped.
void count_piece(ObjectId sink, const Vector<sink::SourceEntry>& awaited, int64 keys, bool has_more);

// From 0 to 1, while a copy is under way.
std::optional<double> copy_progress(ObjectId sink);

} // namespace cdc::control
