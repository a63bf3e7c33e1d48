#include "model/base/every.hpp"

#include "pg/error.hpp"
#include "pg/query.hpp"
#include "store/schema/task.hpp"

namespace cdc::model {
namespace {

constexpr int64 max_years_between = 1000;
constexpr int64 max_snapshot_dates = 100000;

} // namespace

void require_countable(const Interval& every) {
    store::require_positive("every", every, false);
    const bool has_days = every.day != 0 || every.time != 0;
    if (every.month < 0 || every.day < 0 || every.time < 0 || (every.month != 0) == has_days) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 "every must be a number of months, or of days, hours, minutes and seconds");
    }
    if (pg::microseconds_of(every) > max_years_between * 366 * USECS_PER_DAY) {
        pg::fail(ERRCODE_INTERVAL_FIELD_OVERFLOW, text("every must be at most {} years", max_years_between));
    }
}

// The multiples count from 1 January 2001, a Monday.
Sql multiple_up_to(const Sql& first, const Interval& every, const Sql& interval) {
    if (every.month == 0) {
        return sql("date_bin({every}, {first}, '2001-01-01')", {{"every", interval}, {"first", first}});
    }
    return sql(R"(
        timestamp '2001-01-01' + {every}
            * floor(((extract(year FROM {first}) - 2001) * 12 + extract(month FROM {first}) - 1) / {months})::int)",
               {{"every", interval}, {"first", first}, {"months", every.month}});
}

RegularDates regular_dates(const catalog::Object& model, const Settings& settings, TimestampTz first,
                           TimestampTz until) {
    const Interval every = settings.every.value_or(Interval{});
    if ((until - first) / pg::microseconds_of(every) >= max_snapshot_dates) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("{} would have more than {} dates", model.display(), max_snapshot_dates),
                 {.hint = "Declare it again with a longer interval in every, passing replace => true."});
    }
    const Sql query = sql(R"(
        SELECT DISTINCT timezone($1, local)
        FROM timezone($1, $2) first, generate_series({origin}, timezone($1, greatest($2, $3)) + $4 * 2, $4) local
        WHERE local + $4 > first ORDER BY 1)",
                          {{"origin", multiple_up_to("first", every, "$4")}});
    RegularDates found;
    for (const pg::Row& row :
         pg::query(query, {settings.time_zone, pg::Timestamp{first}, pg::Timestamp{until}, every})) {
        if (row.get<int64>(0) <= until) {
            found.dates.push_back(row.get<int64>(0));
        } else if (!found.next) {
            found.next = row.get<int64>(0);
        }
    }
    return found;
}

} // namespace cdc::model
