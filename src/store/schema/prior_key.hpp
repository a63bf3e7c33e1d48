// Giving a prior table that version 0.1.0 made the key that pg_repack needs: a unique index on NOT NULL columns.
//
// That takes time in proportion to the history, so the upgrade only adds an unvalidated constraint, and cleanup does
// the rest. No step keeps readers out while it reads the table.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// The caller holds the table exclusively.
void begin_prior_key(const catalog::Instance& instance);

bool lacks_prior_key(Oid prior_table);

// Takes the next step, unless the table is in use. Returns whether another can follow at once.
bool advance_prior_key(const catalog::Instance& instance);

} // namespace cdc::store
