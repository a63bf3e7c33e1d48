// SQL values as C++ values, and back.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

struct Timestamp {
    TimestampTz microseconds;
};

// A regclass or regrole; InvalidOid is NULL.
struct Reference {
    Oid oid;
};

// A value with its type: a query's parameter or a function's result.
struct Value {
    Value(Oid value_type, Datum value, bool null = false) : type(value_type), datum(value), is_null(null) {}
    Value(bool value) : Value(BOOLOID, BoolGetDatum(value)) {}
    Value(int32 value) : Value(INT4OID, Int32GetDatum(value)) {}
    Value(int64 value) : Value(INT8OID, Int64GetDatum(value)) {}
    Value(double value) : Value(FLOAT8OID, Float8GetDatum(value)) {}
    Value(Reference value) : Value(OIDOID, ObjectIdGetDatum(value.oid), value.oid == InvalidOid) {}
    Value(Timestamp value) : Value(TIMESTAMPTZOID, TimestampTzGetDatum(value.microseconds)) {}
    Value(const Interval& value);
    Value(StringView value);
    Value(const char* value) : Value(StringView(value)) {}
    Value(const String& value) : Value(value.view()) {}
    Value(const Strings& values);
    Value(const Vector<int32>& values);
    template <class T>
    Value(const std::optional<T>& value) : Value(value ? *value : T{}) {
        is_null = !value;
    }

    Oid type;
    Datum datum;
    bool is_null;
};

// Reads a datum that isn't NULL. T is bool, char, int32, int64 (also for timestamps), Oid, double, Interval, String
// (text), Strings or Vector<int32>.
template <class T>
T from_datum(Datum datum);

// A row of values that belong to someone else.
class Row {
public:
    Row(const Datum* values, const bool* nulls) : values_(values), nulls_(nulls) {}
    explicit Row(TupleTableSlot* slot) : values_(slot->tts_values), nulls_(slot->tts_isnull) { slot_getallattrs(slot); }

    Datum datum(int column) const { return values_[column]; }
    bool is_null(int column) const { return nulls_[column]; }

    // NULL reads as zero or empty.
    template <class T>
    T get(int column) const {
        return is_null(column) ? T{} : from_datum<T>(datum(column));
    }
    template <class T>
    std::optional<T> optional(int column) const {
        return is_null(column) ? std::nullopt : std::optional<T>(from_datum<T>(datum(column)));
    }

private:
    const Datum* values_;
    const bool* nulls_;
};

// The bytes of a bytea or text.
std::span<std::uint8_t> bytes_of(Datum datum);

// A bytea of zeros.
Datum zeroed_bytea(std::size_t size);

// A value as its type prints it, and text as the type reads it.
String to_text(Oid type, Datum datum);
Datum from_text(Oid type, const String& text, int32 modifier = -1);

// An interval's length, at 24 hours a day and 30 days a month.
int64 microseconds_of(const Interval& interval);

// Whether two values of one type are stored alike, once they are uncompressed.
bool same_image_by_reference(Datum a, Datum b, int16 length);

inline bool same_image(Datum a, bool a_is_null, Datum b, bool b_is_null, bool by_value, int16 length) {
    if (a_is_null || b_is_null) {
        return a_is_null == b_is_null;
    }
    if (by_value) {
        // Only the type's own bytes count: hashtext() returns an integer without extending its sign, as a row does.
        return (a ^ b) << (BITS_PER_BYTE * (sizeof(Datum) - length)) == 0;
    }
    return a == b || same_image_by_reference(a, b, length);
}

} // namespace cdc::pg
