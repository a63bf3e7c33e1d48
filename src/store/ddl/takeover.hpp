// Moving an instance's capture to a table that has taken the place of its source.
//
// The move itself changes only the catalog and the triggers, and makes the instance stale. If the table has other
// columns or another key, the store is reshaped: at once where that is quick and nobody is using the store, and
// otherwise by the next apply. Until then the table's writers record nothing, so they never wait for the store.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The stale mark of an instance that has moved.
inline constexpr const char* replaced_source = "another table has taken its name";

// The caller has found that the table has the instance's owner, no other instance, and this key.
void take_over(ObjectId id, Oid table, const Strings& key);

// Reshapes a store that awaits it, and returns whether it did.
bool finish_takeover(ObjectId id);

// Takes back the changes that this transaction has made to a table after the one with this sequence number.
void discard_own_changes(const catalog::Instance& instance, int32 after);

} // namespace cdc::store
