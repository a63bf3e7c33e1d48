// The versions that a store has lost and that the targets of its sinks keep.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// A `departed` mark has these headers of a version, and then its columns by their ordinals.
inline constexpr std::array departed_headers{"hdr__from_timestamp",
                                             "hdr__to_timestamp",
                                             "hdr__inserted_timestamp",
                                             "hdr__was_current_from_timestamp",
                                             "hdr__was_current_to_timestamp",
                                             "hdr__lsn",
                                             "hdr__operation",
                                             "hdr__key_hash",
                                             "hdr__mask",
                                             "hdr__user",
                                             "hdr__actor"};

// The element of cdc.sink_marks.key that has a column of a departed version.
Sql departed_value(int32 ordinal);

// Before a store loses the keys of a query, whose partition was removed at an LSN. Each sink gets the versions of those
// that it has yet to ship as `departed` marks. The current user owns the store, and has pinned the formats.
void set_aside_for_sinks(const catalog::Instance& instance, const Sql& keys, Lsn removed_at);

// Departed versions are text, which no change of a column's values or of the key could follow.
void require_departed_shipped(const catalog::Instance& instance);

// Before a store's keys take another form, which the versions that only a target has won't.
void note_former_keys(ObjectId instance);

// After a label of the enum in a key column has been renamed.
void relabel_in_targets(ObjectId instance, int32 ordinal, const String& from, const String& to);

} // namespace cdc::store
