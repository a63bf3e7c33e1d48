#include "store/read/subscriptions.hpp"

#include "capture/commit_times.hpp"
#include "catalog/subscribed.hpp"

extern "C" {
#include "catalog/pg_subscription.h"
}

namespace cdc::store {

// The view cdc.subscribed_tables shows the same for the horizon.
std::optional<TimestampTz> replicated_through(ObjectId table, Lsn through) {
    std::optional<TimestampTz> earliest;
    for (const String& subscription : catalog::subscriptions_of(table)) {
        if (get_subscription_oid(subscription.c_str(), true) == InvalidOid) {
            continue;
        }
        TimestampTz latest = DT_NOBEGIN;
        for (const ObjectId each : catalog::subscribed_tables(subscription)) {
            latest = std::max(latest, capture::last_commit_time(each, through, GetActiveSnapshot()));
        }
        earliest = std::min(earliest.value_or(DT_NOEND), latest);
    }
    return earliest;
}

} // namespace cdc::store
