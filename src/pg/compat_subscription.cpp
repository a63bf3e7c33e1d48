#include "pg/compat_subscription.hpp"

extern "C" {
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "replication/worker_internal.h"
}

namespace cdc::pg::compat {

const char* own_subscription() {
    return MySubscription != nullptr && IsLogicalWorker() ? MySubscription->name : nullptr;
}

// Every kind of worker sets the origin's position and time just before it ends a transaction of the publisher. The time
// alone says nothing: a commit without an origin leaves its own time there.
std::optional<TimestampTz> publishers_time() {
    return replorigin_session_origin != InvalidRepOriginId && replorigin_session_origin_lsn != InvalidXLogRecPtr
               ? std::optional(replorigin_session_origin_timestamp)
               : std::nullopt;
}

} // namespace cdc::pg::compat
