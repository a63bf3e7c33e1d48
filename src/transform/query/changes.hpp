// The queries behind Input::changes(), whatever holds the versions.
#pragma once

#include "transform/query/input.hpp"

namespace cdc::transform {

Sql is_within(const Sql& time, Period period);

// By lookups. `keys` is a query for each key and instant, once, with the instant as hdr__since. `ended` and `begun` are
// queries for the columns of the version that ended, and of the one that began, for such a row `c`.
Sql changes_by_key(const Vector<pg::Column>& columns, const Sql& keys, const Sql& ended, const Sql& begun);

// By one pass. `versions` is a query for the columns, hdr__began and hdr__ended.
Sql changes_by_time(const Input& input, const Sql& versions, Period period);

} // namespace cdc::transform
