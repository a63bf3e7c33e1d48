#include "model/base/every.hpp"

#include "pg/error.hpp"

namespace cdc::model {
namespace {

constexpr int64 max_years_between = 1000;

} // namespace

void require_countable(const Interval& every) {
    const bool has_days = every.day != 0 || every.time != 0;
    if (every.month < 0 || every.day < 0 || every.time < 0 || (every.month != 0) == has_days) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 "every must be a number of months, or of days, hours, minutes and seconds");
    }
    if (pg::microseconds_of(every) > max_years_between * 366 * USECS_PER_DAY) {
        pg::fail(ERRCODE_INTERVAL_FIELD_OVERFLOW, text("every must be at most {} years", max_years_between));
    }
}

} // namespace cdc::model
