// The history that another database keeps of a table.
#pragma once

#include "store/remote/remote_feed.hpp"
#include "store/schema/gaps.hpp"

namespace cdc::store {

struct RemoteHistory {
    QualifiedName view;
    TimestampTz from = DT_NOBEGIN; // the first instant whose state it has
    bool is_rewritten = false;     // its prior table, since this transaction's snapshot there
    Vector<Gap> gaps = {};         // of the whole table, and one at most for each of the instance's own columns
};

// Nothing if the other database keeps no history that this user may read, or if that history's periods need not tile
// under the instance's key.
std::optional<RemoteHistory> find_history(const catalog::Instance& instance, const RemoteFeed& feed);

// While `use` runs, gives it a foreign table over a history view there. It has the instance's columns, and each
// version's period, operation and author.
void with_remote_versions(const catalog::Instance& instance, const QualifiedName& view, FunctionRef<void(Oid)> use);

} // namespace cdc::store
