#include "store/read/subscriptions.hpp"

#include "capture/commit_times.hpp"
#include "catalog/subscribed.hpp"

extern "C" {
#include "catalog/pg_subscription.h"
}

namespace cdc::store {

// The view cdc.subscribed_tables shows the same for the horizon.
TimestampTz replicated_through(const Set<ObjectId>& tables, Lsn through, Snapshot snapshot) {
    Set<String> subscriptions;
    for (const ObjectId table : tables) {
        const Strings names = catalog::subscriptions_of(table);
        subscriptions.insert(names.begin(), names.end());
    }
    TimestampTz earliest = DT_NOEND;
    for (const String& subscription : subscriptions) {
        if (get_subscription_oid(subscription.c_str(), true) == InvalidOid) {
            continue;
        }
        TimestampTz latest = DT_NOBEGIN;
        for (const ObjectId each : catalog::subscribed_tables(subscription)) {
            latest = std::max(latest, capture::last_commit_time(each, through, snapshot));
        }
        earliest = std::min(earliest, latest);
    }
    return earliest;
}

} // namespace cdc::store
