// The date dimension: a row for each day.
#pragma once

#include "model/base/definition.hpp"

extern "C" {
#include "utils/date.h"
}

namespace cdc::model {

// The columns after the key, the day itself first.
Strings calendar_columns();

// A query for the key and those columns of a day.
Sql calendar_row(const Definition& definition, const Sql& day);

// yyyymmdd; nothing outside the years 1 to 9999.
std::optional<int32> date_key(DateADT day);

// Adds a day, with those that lie between it and the others and pass the filter, unless it is far off and the
// dimension may have gaps. Runs as the dimension's owner.
void extend_calendar(const catalog::Object& dimension, DateADT day);

} // namespace cdc::model
