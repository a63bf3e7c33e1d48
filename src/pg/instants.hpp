// An instant as text, under the session's DateStyle and TimeZone.
#pragma once

#include "pg/value.hpp"

namespace cdc::pg {

inline String instant_text(TimestampTz instant) {
    return to_text(TIMESTAMPTZOID, TimestampTzGetDatum(instant));
}

inline Sql instant_literal(TimestampTz instant) {
    return Sql("timestamptz ") + Literal{instant_text(instant)};
}

} // namespace cdc::pg
