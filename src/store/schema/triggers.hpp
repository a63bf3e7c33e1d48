// Keeping the capture triggers on a source and on each of its partitions. Only a table whose triggers change is locked.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// What is wrong with the triggers of a source, or of one of its partitions and those below it; null if nothing is.
const char* trigger_defect(Oid table, Snapshot snapshot);

// Whether the source itself has its row trigger. Without it, as in a restore with --clean, its DDL isn't followed.
bool has_row_trigger(Oid source);

// Whether the catalog lists just the partitions that a source has.
bool knows_partitions(ObjectId instance, Oid source);

// Adds the triggers that are missing at and below `table`, and makes them fire in every session. Disabled ones stay so,
// unless `also_disabled`. Returns the partitions that are new to the instance and may have rows.
Vector<Oid> install_triggers(const catalog::Instance& instance, Oid table, bool also_disabled);

// Takes the triggers off a table that has been detached, and marks the instance for the rows that went with it.
void release_detached(const catalog::Instance& instance, Oid table);

// The same for each partition that left the source unnoticed.
void release_former_partitions(const catalog::Instance& instance);

void remove_triggers(const catalog::Instance& instance);

} // namespace cdc::store
