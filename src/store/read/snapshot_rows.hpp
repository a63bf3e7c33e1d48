// Whether a consumer's snapshot of a table has anything to read: see catalog/snapshots.hpp.
#pragma once

#include "capture/commit_log.hpp"
#include "catalog/snapshots.hpp"

namespace cdc::store {

inline bool has_rows(const catalog::TableSnapshot& copy, Snapshot snapshot) {
    capture::CommitScan commit(copy.source, {copy.commit_key - 1, copy.commit_key}, snapshot);
    return commit.next() && commit.row().changes() > 0;
}

} // namespace cdc::store
