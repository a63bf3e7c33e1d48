// SQL values as parts of a jsonb value. No code that a user wrote is run, and no setting of the session matters.
#pragma once

#include "pg/role.hpp"
#include "pg/relation.hpp"

extern "C" {
#include "utils/jsonb.h"
}

namespace cdc::store::events {

enum class Format { json, debezium };

// Values must be encoded under these settings.
void pin_value_formats(const pg::LocalSettings& settings);

// What these return points to what they are given, or into the current memory context.
namespace json {
JsonbValue null();
JsonbValue boolean(bool value);
JsonbValue number(int64 value);
JsonbValue string(StringView value);
JsonbValue string_or_null(NullableDatum value); // of a text
JsonbValue time(Datum value, Oid type);         // a date or timestamp as to_jsonb() has it in UTC

// jsonb keeps an object's members in this order, and object() expects them so.
bool comes_before(StringView a, StringView b);
JsonbPair member(StringView name, const JsonbValue& value);
JsonbValue object(std::span<const JsonbPair> members);
JsonbValue object(std::initializer_list<JsonbPair> members);
} // namespace json

class ValueEncoder {
public:
    // It allocates in the current memory context.
    ValueEncoder(pg::ColumnType type, Format format);

    JsonbValue encode(Datum value) const { return encode_(*this, value); }

    // For the functions that do the work.
    using Function = JsonbValue (*)(const ValueEncoder&, Datum);
    const pg::ColumnType& type() const { return type_; }
    char* print(Datum value) const { return OutputFunctionCall(&output_, value); }

private:
    struct Field {
        String name;
        int position;
        const ValueEncoder* encoder;
    };

    static JsonbValue encode_array(const ValueEncoder& self, Datum value);
    static JsonbValue encode_row(const ValueEncoder& self, Datum value);
    static JsonbValue encode_by_cast(const ValueEncoder& self, Datum value);
    void list_fields();

    pg::ColumnType type_;
    Format format_;
    Function encode_ = nullptr;
    mutable FmgrInfo output_{};
    Oid cast_ = InvalidOid;
    const ValueEncoder* element_ = nullptr;
    Vector<Field> fields_;
};

} // namespace cdc::store::events
