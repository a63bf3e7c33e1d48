// Values as Debezium's PostgreSQL connector and the JSON converter of Kafka Connect give them, under
// decimal.handling.mode=string and the defaults of all other settings.
#pragma once

#include "store/events/json_values.hpp"

namespace cdc::store::events {

// Null for a type that is encoded as in the format json.
ValueEncoder::Function debezium_function_for(const pg::ColumnType& type);

// Since 1970, of a finite timestamp.
int64 unix_milliseconds(int64 timestamp);
int64 unix_microseconds(int64 timestamp);

} // namespace cdc::store::events
