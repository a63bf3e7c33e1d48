// What the checks of cdc_health look at, and where they note what they find.
#pragma once

#include "catalog/object.hpp"
#include "monitor/health.hpp"

namespace cdc::monitor {

class Report {
public:
    Report(const Interval& max_lag, Snapshot snapshot);

    Snapshot snapshot() const { return snapshot_; }

    // Those that the current user is told of, in the order of their making. A monitor is told of all.
    const Vector<catalog::Object>& objects() const { return objects_; }

    // What began before this instant has lasted for more than max_lag, which max_lag() spells for a message.
    TimestampTz overdue() const { return overdue_; }
    const String& max_lag() const { return max_lag_; }

    // Nothing is locked, so an object may look broken because it is being dropped. Such an object is left out.
    void add(const catalog::Object& object, const String& description);
    void add_for_table(const QualifiedName& table, const String& description);
    void add_for_database(const String& description);

    const Vector<Problem>& problems() const { return problems_; }

private:
    Snapshot snapshot_;
    TimestampTz overdue_;
    String max_lag_;
    Vector<catalog::Object> objects_;
    Vector<Problem> problems_;
};

} // namespace cdc::monitor
