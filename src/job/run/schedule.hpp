// When scheduled jobs are next due.
#pragma once

#include "catalog/object.hpp"

namespace cdc::job {

// The options that say when a job runs.
inline constexpr std::array schedule_options{"every", "cron", "starting_at", "time_zone"};

// Checks a job's schedule, and sets its next run to the first of its times from `from` on.
void schedule_job(const catalog::Object& job, TimestampTz from);

// Whether a job's starting_at is still to come.
bool starts_later(const catalog::Object& job);

// Whether two jobs that differ only in starting_at would run at the same times from now on.
bool have_same_times(const catalog::Object& a, const catalog::Object& b);

struct ScheduledRun {
    ObjectId job;
    TimestampTz at;
    bool is_paused;
};

// The next run of each scheduled job, earliest first.
Vector<ScheduledRun> scheduled_runs();
Map<ObjectId, ScheduledRun> scheduled_runs_by_job();

// Today's date in the job's time zone, as 2024-12-31.
String today_for(const catalog::Object& job);

} // namespace cdc::job
