#include "job/run/schedule.hpp"

#include "core/cron_times.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"

namespace cdc::job {
namespace {

constexpr int64 shortest_period = USECS_PER_SEC / 1000;

// Each time is counted from the start, so that the 31st of each month doesn't become the 28th.
TimestampTz nth_time(TimestampTz start, const Interval& every, int64 n) {
    const Datum span =
        DirectFunctionCall2(interval_mul, pg::Value(every).datum, Float8GetDatum(static_cast<double>(n)));
    return DatumGetTimestampTz(DirectFunctionCall2(timestamptz_pl_interval, TimestampTzGetDatum(start), span));
}

TimestampTz first_time_from(TimestampTz start, const Interval& every, TimestampTz from) {
    int64 n = std::max<int64>(from - start, 0) / pg::microseconds_of(every);
    while (n > 0 && nth_time(start, every, n - 1) >= from) {
        --n;
    }
    while (nth_time(start, every, n) < from) {
        ++n;
    }
    return nth_time(start, every, n);
}

ZoneOffset session_zone_at(UnixTime instant) {
    const pg_time_t time = instant;
    long offset = 0;
    long next_offset = 0;
    int is_summer = 0;
    int is_summer_next = 0;
    pg_time_t change = 0;
    const int changes =
        pg_next_dst_boundary(&time, &offset, &is_summer, &change, &next_offset, &is_summer_next, session_timezone);
    if (changes < 0) {
        pg::fail(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, "timestamp out of range");
    }
    return {offset, changes > 0 ? std::optional<UnixTime>(change) : std::nullopt};
}

TimestampTz first_cron_time_from(const String& expression, TimestampTz from) {
    const Cron cron = parse_cron(expression);
    if (cron.error) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("cron cannot be '{}': {}", expression, *cron.error));
    }
    const UnixTime first_second = timestamptz_to_time_t(from + USECS_PER_SEC - 1);
    const UnixTime next = next_cron_time(cron, first_second, [](UnixTime time) { return session_zone_at(time); });
    if (next >= timestamptz_to_time_t(END_TIMESTAMP)) {
        pg::fail(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, "the job's first time after starting_at is out of range");
    }
    return time_t_to_timestamptz(next);
}

TimestampTz start_of(const catalog::Object& job) {
    return pg::from_datum<int64>(pg::from_text(TIMESTAMPTZOID, job.options.text("starting_at")));
}

std::optional<TimestampTz> next_time(const catalog::Object& job, TimestampTz from) {
    const TimestampTz start = start_of(job);
    if (TIMESTAMP_NOT_FINITE(start)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "starting_at must be finite");
    }
    const pg::LocalSettings settings;
    settings.set("TimeZone", job.options.text("time_zone").c_str());
    const std::optional<Interval> every = job.options.interval("every");
    if (job.options.has("cron")) {
        if (every) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a job cannot have both every and cron",
                     {.hint = "To switch with cdc_alter, first set the other option to NULL."});
        }
        return first_cron_time_from(job.options.text("cron"), std::max(start, from));
    }
    if (!every) {
        return start > from ? std::optional(start) : std::nullopt;
    }
    if (every->month < 0 || every->day < 0 || every->time < 0 || pg::microseconds_of(*every) < shortest_period) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "every must be at least a millisecond, with no negative part");
    }
    nth_time(start, *every, 1); // an error now, rather than in the worker, if the second time is out of range
    return first_time_from(start, *every, from);
}

} // namespace

void schedule_job(const catalog::Object& job, TimestampTz from) {
    const std::optional<TimestampTz> next = next_time(job, from);
    catalog::execute("DELETE FROM cdc.schedules WHERE object_id = $1", {job.id});
    if (next) {
        catalog::execute("INSERT INTO cdc.schedules VALUES ($1, $2)", {job.id, pg::Timestamp{*next}});
    }
}

bool starts_later(const catalog::Object& job) {
    return start_of(job) > GetCurrentTransactionStartTimestamp();
}

// Months differ in length, so schedules that meet once may part again, but not after four years of meeting.
bool have_same_times(const catalog::Object& a, const catalog::Object& b) {
    constexpr int compared_times = 4 * MONTHS_PER_YEAR + 1;
    TimestampTz from = GetCurrentTransactionStartTimestamp();
    for (int i = 0; i < compared_times && a.options.text("starting_at") != b.options.text("starting_at"); ++i) {
        const std::optional<TimestampTz> next = next_time(a, from);
        if (next != next_time(b, from)) {
            return false;
        }
        if (!next) {
            break;
        }
        from = *next + 1;
    }
    return true;
}

Vector<ScheduledRun> scheduled_runs() {
    Vector<ScheduledRun> all;
    for (const pg::Row& row : catalog::query("SELECT object_id, next_run, paused FROM cdc.schedules JOIN cdc.objects "
                                             "USING (object_id) ORDER BY 2, 1")) {
        all.push_back({row.get<int32>(0), row.get<int64>(1), row.get<bool>(2)});
    }
    return all;
}

Map<ObjectId, ScheduledRun> scheduled_runs_by_job() {
    Vector<std::pair<ObjectId, ScheduledRun>> runs;
    for (const ScheduledRun& run : scheduled_runs()) {
        runs.emplace_back(run.job, run);
    }
    return {runs.begin(), runs.end()};
}

String today_for(const catalog::Object& job) {
    const pg::LocalSettings settings;
    settings.set("TimeZone", job.options.text("time_zone").c_str());
    return catalog::query("SELECT to_char(clock_timestamp(), 'YYYY-MM-DD')").front().get<String>(0);
}

} // namespace cdc::job
