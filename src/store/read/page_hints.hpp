// Keeping the page lists of commit rows true when a change table's rows move: see capture/commit_log.hpp.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// A number that changes when a table is rewritten or restored.
int64 file_stamp(Oid table);

// Finds the pages of each transaction up to the horizon again.
void renew_page_hints(const catalog::Instance& instance, Lsn horizon);

} // namespace cdc::store
