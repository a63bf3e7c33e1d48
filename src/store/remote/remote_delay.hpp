// Whether the database that a remote table is pulled from is stalled, so that pulling all it offers isn't enough.
#pragma once

#include "store/remote/remote_feed.hpp"
#include "store/schema/method.hpp"

namespace cdc::store {

// As the last pull found it. It takes no lock on the store, and doesn't call the other database.
std::optional<Delay> remote_delay(ObjectId id);

// Asks the other database. Unless changes were just pulled, which ends an earlier delay, it writes only a new reason.
// The caller holds the instance's lock.
void note_remote_delay(const catalog::Instance& instance, const RemoteFeed& feed, bool has_pulled);

} // namespace cdc::store
