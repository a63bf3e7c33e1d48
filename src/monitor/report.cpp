#include "monitor/report.hpp"

#include "control/status/monitors.hpp"
#include "store/views/grants.hpp"

extern "C" {
#include "access/xlogrecovery.h"
#include "replication/walreceiver.h"
}

namespace cdc::monitor {
namespace {

// A standby that has yet to replay what it has received shows an earlier time, and is judged as of that time.
TimestampTz time_of_database() {
    const bool is_behind = RecoveryInProgress() && GetLatestXTime() != 0 &&
                           GetXLogReplayRecPtr(nullptr) < GetWalRcvFlushRecPtr(nullptr, nullptr);
    return is_behind ? GetLatestXTime() : GetCurrentTimestamp();
}

bool is_shown_to_user(const catalog::Object& object) {
    return object.kind == catalog::kind::table || object.is_model() ? store::may_read(object.id)
                                                                    : pg::acts_for(object.declared_owner);
}

} // namespace

Report::Report(const Interval& max_lag, Snapshot snapshot)
    : snapshot_(snapshot), overdue_(time_of_database() - pg::microseconds_of(max_lag)),
      max_lag_(catalog::canonical_text(max_lag)) {
    const bool is_monitor = control::is_monitor();
    for (catalog::Object& object : catalog::all_objects()) {
        if (is_monitor || is_shown_to_user(object)) {
            objects_.push_back(std::move(object));
        }
    }
}

void Report::add(const catalog::Object& object, const String& description) {
    if (catalog::find_object(object.id)) {
        problems_.push_back({object.name, description});
    }
}

void Report::add_for_table(const QualifiedName& table, const String& description) {
    problems_.push_back({pg::display_name(table), description});
}

void Report::add_for_database(const String& description) {
    problems_.push_back({std::nullopt, description});
}

} // namespace cdc::monitor
