// The MDX for ytd and prior, which follow a date dimension's hierarchy of levels.
#pragma once

#include "cube/mondrian/mdx.hpp"

namespace cdc::cube {

// What `over` makes of the set of members from the start of the year to the current one. An error if no hierarchy
// starts with that kind of year.
String mdx_to_date(const Cube& cube, const DatePeriod& year, FunctionRef<String(const String& set)> over);

// A measure at the member one period before the current one. An error if the cube leaves out the calendar hierarchy.
String mdx_prior(const Cube& cube, const DatePeriod& step, const String& measure);

} // namespace cdc::cube
