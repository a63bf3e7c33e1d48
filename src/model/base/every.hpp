// The intervals whose multiples can be counted from 1 January 2001, for PIT tables, bridges, periodic
// snapshot facts and transforms.
#pragma once

#include "catalog/object.hpp"
#include "model/base/settings.hpp"
#include "pg/relation.hpp"

namespace cdc::model {

void require_countable(const Interval& every);

struct RegularDates {
    Vector<TimestampTz> dates;
    std::optional<TimestampTz> next; // the first one after those
};

// The multiples of a model's `every` in its time zone, from the last one that is not after `first` up to `until`. An
// error if they are too many.
RegularDates regular_dates(const catalog::Object& model, const Settings& settings, TimestampTz first,
                           TimestampTz until);

} // namespace cdc::model
