// cdc.subscribed: the captured tables that a subscription has written to. Their commit times may lie before their LSNs,
// so a table stays listed when its subscription is gone.
//
// The readers here see uncommitted rows too, so their answers hold for any snapshot that was taken before the call.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

// Whether the catalog has cdc.subscribed, which is missing before ALTER EXTENSION UPDATE.
bool lists_subscribed();

Strings subscriptions_of(ObjectId table);

inline bool is_subscribed(ObjectId table) {
    return !subscriptions_of(table).empty();
}

// The tables that one subscription has written to, or that any has.
Set<ObjectId> subscribed_tables(std::optional<StringView> subscription = {});

// Lists a table. The call never waits, not even for a prepared transaction that has listed the same table.
void note_subscribed(ObjectId table, StringView subscription);

} // namespace cdc::catalog
