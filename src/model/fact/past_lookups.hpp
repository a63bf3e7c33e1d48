// Which facts a change reaches through a lookup AS OF event_time.
//
// A change at some instant matters to the facts of that time or later, and they are few: most facts are older than the
// last apply. Only a row's first version matters to earlier facts too. The source's history has no index on the event
// time, which may come from another lookup, so the fact's own table is asked.
#pragma once

#include "model/input/input_timelines.hpp"

namespace cdc::model {

// Queries for the keys that the changes to an input's lookups affect, as affected_keys.hpp has them.
Vector<Sql> facts_affected_by_lookups(const catalog::Object& fact, const Definition& definition, const Keying& keying,
                                      const Projection& input, const Extent& extent);

} // namespace cdc::model
