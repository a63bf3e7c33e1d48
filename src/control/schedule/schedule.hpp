// What a database's worker does, one transaction at a time. It keeps no state that a restart would miss.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

class Schedule {
public:
    // Does one piece of the work that is due, in the caller's transaction, which must then commit. Returns when there
    // will next be work: a time not in the future if there is more now, and nothing if the database has no objects.
    // The errors of single targets are recorded, not raised.
    std::optional<TimestampTz> step();

private:
    struct Item {
        enum class Kind { fetch, compare, task, model, cleanup } kind;
        ObjectId object;
    };

    // A target that failed is left alone for a time that doubles.
    struct Retry {
        TimestampTz at;
        int64 pause;
    };

    bool plan_round(TimestampTz now);
    void plan_fetch(const catalog::Object& table, bool task_is_due, TimestampTz now);
    bool is_time(Map<ObjectId, TimestampTz>& last_times, ObjectId id, const Interval& every, TimestampTz now);
    void plan_cleanup(TimestampTz now);
    void clean_up(ObjectId table, TimestampTz now);
    bool must_wait(ObjectId id, TimestampTz now) const;
    bool work_on(Item item, TimestampTz now);
    void note_outcome(ObjectId id, bool failed, TimestampTz now);

    Vector<Item> round_; // in reverse
    TimestampTz next_round_ = 0;
    Map<ObjectId, TimestampTz> last_applied_;
    Map<ObjectId, TimestampTz> last_compared_;
    Map<ObjectId, Lsn> reached_; // by each task's last batch; its cursor stays behind while one of its tables is held
    Map<ObjectId, Retry> retries_;
    TimestampTz next_cleanup_ = 0;
    TimestampTz next_check_ = 0;
};

} // namespace cdc::control
