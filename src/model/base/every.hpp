// The intervals whose multiples can be counted from 1 January 2001, for PIT tables, bridges, periodic
// snapshot facts and transforms.
#pragma once

#include "catalog/object.hpp"
#include "model/base/settings.hpp"
#include "pg/relation.hpp"

namespace cdc::model {

void require_countable(const Interval& every);

// The last multiple of `every` that is not after the local timestamp `first`. `interval` is `every` in the query.
Sql multiple_up_to(const Sql& first, const Interval& every, const Sql& interval);

struct RegularDates {
    Vector<TimestampTz> dates;
    std::optional<TimestampTz> next; // the first one after those
};

// The multiples of a model's `every` in its time zone, from the last one that is not after `first` up to `until`. An
// error if they are too many.
RegularDates regular_dates(const catalog::Object& model, const Settings& settings, TimestampTz first,
                           TimestampTz until);

} // namespace cdc::model
