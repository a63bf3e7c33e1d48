// The locks that following a schema change needs.
//
// The DDL holds the source. A transaction that has read a generated view may be waiting to write that source, so
// queueing for the view would be a deadlock that the application might lose. These never queue: they try until
// lock_timeout, make a worker give way, and otherwise fail the DDL.
#pragma once

#include "catalog/access.hpp"

namespace cdc::generated {

void lock_object_for_ddl(ObjectId object);

// The object's lock, and each of its generated relations exclusively. Refused if the extension awaits its update.
void lock_relations_for_ddl(ObjectId object);

// Waits as long for those locks to be free, but keeps none. Called before a command locks the source, it spares the
// source's users the wait.
void wait_for_readers(ObjectId object);

} // namespace cdc::generated
