// The texts such as 'now' and 'today', which stand for another date or time whenever they are read.
#pragma once

#include "pg/relation.hpp"

namespace cdc::model {

// Whether a type's input takes such texts, also in an element, a bound or a field.
bool reads_clock(Oid type);

bool names_moving_time(StringView value);

} // namespace cdc::model
