// The names that a sink's sources take in the target.
#pragma once

#include "sink/source/definition.hpp"

namespace cdc::sink {

// The name that a new source gets: the stem of a captured table's views, or the name of a model's table.
String default_table_name(ObjectId source);

// Refuses a name that is too long or reserved, or that two sources would share. Sinks may share a table only under
// different origins.
void check_target_names(const Definition& definition, const String& sink_name);

} // namespace cdc::sink
