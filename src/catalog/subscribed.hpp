// cdc.subscribed: the captured tables that a subscription has written to. Their commit times may lie before their LSNs,
// so a table stays listed when its subscription is gone.
//
// The readers here see uncommitted rows too, so their answers hold for any snapshot that was taken before the call.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// It doesn't before ALTER EXTENSION UPDATE.
bool lists_subscribed();

Strings subscriptions_of(ObjectId table);

inline bool is_subscribed(ObjectId table) {
    return !subscriptions_of(table).empty();
}

// Those of one subscription, or of all.
Set<ObjectId> subscribed_tables(std::optional<StringView> subscription = {});

// It never waits, not even for a prepared transaction that has noted the same.
void note_subscribed(ObjectId table, StringView subscription);

} // namespace cdc::catalog
