#include "store/events/debezium_values.hpp"

#include "pg/value.hpp"

extern "C" {
#include "common/base64.h"
#include "common/int.h"
#include "utils/cash.h"
#include "utils/date.h"
#include "utils/geo_decls.h"
}

namespace cdc::store::events {
namespace {

constexpr int32 days_since_1970 = POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE;

// The JDBC driver's numbers for infinite timestamps.
constexpr int64 positive_infinity = 9223372036825200000;
constexpr int64 negative_infinity = -9223372036832400000;

JsonbValue lasting_string(const String& value) {
    return json::string(pstrdup(value.c_str()));
}

// The bytes are `char` up to PostgreSQL 17, and `uint8` from 18 on.
template <class Byte>
int encode_base64(int (*encode)(const Byte*, int, char*, int), std::span<const std::uint8_t> bytes, char* out,
                  int room) {
    return encode(reinterpret_cast<const Byte*>(bytes.data()), static_cast<int>(bytes.size()), out, room);
}

JsonbValue base64(std::span<const std::uint8_t> bytes) {
    const int room = pg_b64_enc_len(static_cast<int>(bytes.size()));
    auto* encoded = static_cast<char*>(palloc(room));
    return json::string({encoded, static_cast<std::size_t>(encode_base64(pg_b64_encode, bytes, encoded, room))});
}

// The last bit is the lowest of the first byte.
JsonbValue encode_bits(const ValueEncoder& encoder, Datum value) {
    const StringView bits = encoder.print(value);
    if (encoder.type().type == BITOID && encoder.type().modifier == 1) {
        return json::boolean(bits == "1");
    }
    Vector<std::uint8_t> bytes((bits.size() + 7) / 8, 0);
    for (std::size_t i = 0; i < bits.size(); ++i) {
        bytes[i / 8] |= bits[bits.size() - 1 - i] == '1' ? 1U << (i % 8) : 0U;
    }
    return base64({bytes.data(), bytes.size()});
}

JsonbValue encode_decimal(const ValueEncoder& encoder, Datum value) {
    const StringView printed = encoder.print(value);
    if (printed.ends_with("Infinity")) {
        return json::string(printed.starts_with('-') ? "NEGATIVE_INFINITY" : "POSITIVE_INFINITY");
    }
    return json::string(printed == "NaN" ? "NAN" : printed);
}

JsonbValue encode_money(const ValueEncoder& /*encoder*/, Datum value) {
    const Cash cents = DatumGetCash(value);
    return lasting_string(text("{}{}.{:02}", cents < 0 ? "-" : "", std::abs(cents / 100), std::abs(cents % 100)));
}

bool has_milliseconds(const ValueEncoder& encoder) {
    return encoder.type().modifier >= 0 && encoder.type().modifier <= 3;
}

JsonbValue encode_date(const ValueEncoder& /*encoder*/, Datum value) {
    const DateADT date = DatumGetDateADT(value);
    return json::number(DATE_NOT_FINITE(date) ? date : int64{date} + days_since_1970);
}

JsonbValue encode_time(const ValueEncoder& encoder, Datum value) {
    return json::number(DatumGetTimeADT(value) / (has_milliseconds(encoder) ? 1000 : 1));
}

JsonbValue encode_timestamp(const ValueEncoder& encoder, Datum value) {
    const int64 time = DatumGetTimestamp(value);
    if (TIMESTAMP_NOT_FINITE(time)) {
        return json::number(TIMESTAMP_IS_NOEND(time) ? positive_infinity : negative_infinity);
    }
    return json::number(has_milliseconds(encoder) ? unix_milliseconds(time) : unix_microseconds(time));
}

String time_in_utc(int64 microseconds) {
    const int64 seconds = microseconds / USECS_PER_SEC;
    String printed = text("{:02}:{:02}:{:02}", seconds / SECS_PER_HOUR, seconds / SECS_PER_MINUTE % MINS_PER_HOUR,
                          seconds % SECS_PER_MINUTE);
    if (microseconds % USECS_PER_SEC != 0) {
        printed += text(".{:06}", microseconds % USECS_PER_SEC);
    }
    return printed + "Z";
}

int64 time_of_day(int64 microseconds) {
    return ((microseconds % USECS_PER_DAY) + USECS_PER_DAY) % USECS_PER_DAY;
}

JsonbValue encode_zoned_time(const ValueEncoder& /*encoder*/, Datum value) {
    const TimeTzADT* time = DatumGetTimeTzADTP(value);
    return lasting_string(time_in_utc(time_of_day(time->time + (time->zone * USECS_PER_SEC))));
}

// ISO 8601 has a year 0, and a sign for the years that don't fit four digits.
JsonbValue encode_zoned_timestamp(const ValueEncoder& encoder, Datum value) {
    const TimestampTz time = DatumGetTimestampTz(value);
    pg_tm parts{};
    fsec_t fraction = 0;
    if (TIMESTAMP_NOT_FINITE(time) || timestamp2tm(time, nullptr, &parts, &fraction, nullptr, nullptr) != 0) {
        return json::string(encoder.print(value));
    }
    const char* plus = parts.tm_year > 9999 ? "+" : "";
    return lasting_string(text("{}{:04}-{:02}-{:02}T{}", parts.tm_year < 0 ? "-" : plus, std::abs(parts.tm_year),
                               parts.tm_mon, parts.tm_mday, time_in_utc(time_of_day(time))));
}

// A month is a twelfth of 365.25 days.
JsonbValue encode_interval(const ValueEncoder& /*encoder*/, Datum value) {
    constexpr int64 month = USECS_PER_DAY * 1461 / 48;
    const Interval* span = DatumGetIntervalP(value);
    int64 months = 0;
    int64 days = 0;
    int64 sum = 0;
    if (pg_mul_s64_overflow(span->month, month, &months) || pg_mul_s64_overflow(span->day, USECS_PER_DAY, &days) ||
        pg_add_s64_overflow(months, days, &sum) || pg_add_s64_overflow(sum, span->time, &sum)) {
        return json::number((span->month * 30.4375) + span->day < 0 ? PG_INT64_MIN : PG_INT64_MAX);
    }
    return json::number(sum);
}

JsonbValue encode_point(const ValueEncoder& /*encoder*/, Datum value) {
    const Point* point = DatumGetPointP(value);
    const ValueEncoder coordinate({FLOAT8OID}, Format::debezium);
    return json::object({json::member("x", coordinate.encode(Float8GetDatum(point->x))),
                         json::member("y", coordinate.encode(Float8GetDatum(point->y)))});
}

} // namespace

// The last thirty years of PostgreSQL's range don't fit.
int64 unix_microseconds(int64 timestamp) {
    int64 result = 0;
    return pg_add_s64_overflow(timestamp, days_since_1970 * USECS_PER_DAY, &result) ? positive_infinity : result;
}

int64 unix_milliseconds(int64 timestamp) {
    return (timestamp / 1000) - (timestamp % 1000 < 0 ? 1 : 0) + (days_since_1970 * (USECS_PER_DAY / 1000));
}

ValueEncoder::Function debezium_function_for(const pg::ColumnType& type) {
    switch (type.type) {
    case BITOID:
    case VARBITOID:
        return encode_bits;
    case BYTEAOID:
        return [](const ValueEncoder&, Datum value) { return base64(pg::bytes_of(value)); };
    case OIDOID:
        return [](const ValueEncoder&, Datum value) { return json::number(DatumGetObjectId(value)); };
    case NUMERICOID:
        return encode_decimal;
    case MONEYOID:
        return encode_money;
    case DATEOID:
        return encode_date;
    case TIMEOID:
        return encode_time;
    case TIMETZOID:
        return encode_zoned_time;
    case TIMESTAMPOID:
        return encode_timestamp;
    case TIMESTAMPTZOID:
        return encode_zoned_timestamp;
    case INTERVALOID:
        return encode_interval;
    case POINTOID:
        return encode_point;
    case JSONOID:
    case JSONBOID:
        return [](const ValueEncoder& encoder, Datum value) { return json::string(encoder.print(value)); };
    default:
        return nullptr;
    }
}

} // namespace cdc::store::events
