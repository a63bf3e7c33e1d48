// Having the sinks of a store erase in their targets, which also have the versions that have expired here.
//
// A mark says up to which instant it erases, so that following it twice spares what the key has had since.
#pragma once

#include "catalog/instance.hpp"
#include "store/erase/named.hpp"

namespace cdc::store {

// Call it while the store still has the key's versions.
void forget_in_targets(const catalog::Instance& instance, const NamedKey& key);

// The version that starts at `kept_from` keeps its values, except those of dropped columns.
void blank_in_targets(const catalog::Instance& instance, const NamedKey& key, const Set<int>& indexes,
                      TimestampTz kept_from);

void purge_in_targets(const catalog::Instance& instance, const Set<int>& indexes);

} // namespace cdc::store
