// When scheduled jobs are next due.
#pragma once

#include "catalog/object.hpp"

namespace cdc::job {

// Checks a job's schedule, and sets its next run to the first of its times from `from` on.
void schedule_job(const catalog::Object& job, TimestampTz from);

struct ScheduledRun {
    ObjectId job;
    TimestampTz at;
    bool is_paused;
};

// The next run of each scheduled job, earliest first.
Vector<ScheduledRun> scheduled_runs();
Map<ObjectId, ScheduledRun> scheduled_runs_by_job();

// Today's date where the job is, as 2024-12-31.
String today_for(const catalog::Object& job);

} // namespace cdc::job
