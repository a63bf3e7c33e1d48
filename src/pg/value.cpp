#include "pg/value.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "utils/array.h"
}

namespace cdc::pg {
namespace {

Datum text_array(const Strings& elements) {
    Vector<Datum> datums;
    datums.reserve(elements.size());
    for (const String& element : elements) {
        datums.push_back(Value(element).datum);
    }
    return PointerGetDatum(
        construct_array(datums.data(), static_cast<int>(datums.size()), TEXTOID, -1, false, TYPALIGN_INT));
}

// Every captured commit makes such an array, and construct_array() would take four times as long.
Datum integer_array(const Vector<int32>& elements) {
    if (elements.empty()) {
        return PointerGetDatum(construct_empty_array(INT4OID));
    }
    const std::size_t size = ARR_OVERHEAD_NONULLS(1) + sizeof(int32) * elements.size();
    auto* array = static_cast<ArrayType*>(palloc(size));
    *array = {.vl_len_ = 0, .ndim = 1, .dataoffset = 0, .elemtype = INT4OID};
    SET_VARSIZE(array, size);
    ARR_DIMS(array)[0] = static_cast<int>(elements.size());
    ARR_LBOUND(array)[0] = 1;
    std::copy(elements.begin(), elements.end(), reinterpret_cast<int32*>(ARR_DATA_PTR(array)));
    return PointerGetDatum(array);
}

template <class T>
Vector<T> elements_of(Datum array) {
    Vector<T> elements;
    ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr);
    Datum element = 0;
    bool is_null = false;
    while (array_iterate(iterator, &element, &is_null)) {
        if (is_null) {
            fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, "a list must not hold NULL");
        }
        elements.push_back(from_datum<T>(element));
    }
    array_free_iterator(iterator);
    return elements;
}

} // namespace

Value::Value(const Interval& value) : Value(INTERVALOID, IntervalPGetDatum(make<Interval>(value))) {}

Value::Value(StringView value)
    : Value(TEXTOID, PointerGetDatum(cstring_to_text_with_len(value.data(), static_cast<int>(value.size())))) {}

Value::Value(const Strings& values) : Value(TEXTARRAYOID, text_array(values)) {}

Value::Value(const Vector<int32>& values) : Value(INT4ARRAYOID, integer_array(values)) {}

template <class T>
T from_datum(Datum datum) {
    if constexpr (std::is_same_v<T, bool>) {
        return DatumGetBool(datum);
    } else if constexpr (std::is_same_v<T, int64>) {
        return DatumGetInt64(datum);
    } else if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(datum);
    } else if constexpr (std::is_same_v<T, double>) {
        return DatumGetFloat8(datum);
    } else if constexpr (std::is_same_v<T, Interval>) {
        return *DatumGetIntervalP(datum);
    } else if constexpr (std::is_same_v<T, String>) {
        const auto bytes = bytes_of(datum);
        return StringView(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    } else {
        return elements_of<typename T::value_type>(datum);
    }
}

template bool from_datum(Datum);
template char from_datum(Datum);
template int32 from_datum(Datum);
template int64 from_datum(Datum);
template Oid from_datum(Datum);
template double from_datum(Datum);
template Interval from_datum(Datum);
template String from_datum(Datum);
template Strings from_datum(Datum);
template Vector<int32> from_datum(Datum);

std::span<std::uint8_t> bytes_of(Datum datum) {
    varlena* value = PG_DETOAST_DATUM_PACKED(datum);
    return {reinterpret_cast<std::uint8_t*>(VARDATA_ANY(value)), VARSIZE_ANY_EXHDR(value)};
}

Datum zeroed_bytea(std::size_t size) {
    auto* value = static_cast<varlena*>(palloc0(VARHDRSZ + size));
    SET_VARSIZE(value, VARHDRSZ + size);
    return PointerGetDatum(value);
}

String to_text(Oid type, Datum datum) {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &output, &is_varlena);
    return OidOutputFunctionCall(output, datum);
}

Datum from_text(Oid type, const String& text, int32 modifier) {
    Oid input = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &input, &parameter);
    return OidInputFunctionCall(input, pstrdup(text.c_str()), parameter, modifier);
}

int64 microseconds_of(const Interval& interval) {
    constexpr double longest = 4e18; // leaves room to add a timestamp
    const double days = static_cast<double>(interval.month) * DAYS_PER_MONTH + interval.day;
    return static_cast<int64>(
        std::clamp(days * static_cast<double>(USECS_PER_DAY) + static_cast<double>(interval.time), -longest, longest));
}

bool same_image_by_reference(Datum a, Datum b, int16 length) {
    const char* left = DatumGetPointer(a);
    const char* right = DatumGetPointer(b);
    if (length == -1) {
        // Equal stored bytes settle it without reading a large value. Two short values need nothing else either.
        const std::size_t size = VARSIZE_ANY(left);
        if (size == VARSIZE_ANY(right) && std::memcmp(left, right, size) == 0) {
            return true;
        }
        if (VARATT_IS_SHORT(left) && VARATT_IS_SHORT(right) && !VARATT_IS_EXTERNAL(left) &&
            !VARATT_IS_EXTERNAL(right)) {
            return false;
        }
    }
    return datum_image_eq(a, b, false, length);
}

} // namespace cdc::pg
