#include "store/events/json_values.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/value.hpp"
#include "store/events/debezium_values.hpp"

extern "C" {
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/json.h"
#include "utils/numeric.h"
#include "utils/typcache.h"
}

namespace cdc::store::events {
namespace {

JsonbValue of_numeric(Numeric number) {
    JsonbValue value{};
    value.type = jbvNumeric;
    value.val.numeric = number;
    return value;
}

JsonbValue of_jsonb(Datum document) {
    Jsonb* whole = DatumGetJsonbP(document);
    JsonbValue value{};
    if (JsonbExtractScalar(&whole->root, &value)) {
        return value;
    }
    JsonbParseState* state = nullptr;
    JsonbIterator* parts = JsonbIteratorInit(&whole->root);
    const JsonbValue* tree = nullptr;
    for (JsonbIteratorToken token = WJB_DONE; (token = JsonbIteratorNext(&parts, &value, false)) != WJB_DONE;) {
        tree = pushJsonbValue(&state, token, token < WJB_BEGIN_ARRAY ? &value : nullptr);
    }
    return tree != nullptr ? *tree : json::null();
}

// A document that jsonb can't hold, such as one with \u0000, must not stop its consumer. It is given as a string.
JsonbValue of_json(Datum document) {
    const char* printed = pstrdup(pg::from_datum<String>(document).c_str());
    MemoryContext memory = CurrentMemoryContext;
    Datum parsed = 0;
    const auto parse = [&] {
        const pg::InContext scope(memory);
        parsed = DirectFunctionCall1(jsonb_in, CStringGetDatum(printed));
    };
    return pg::attempt(parse) == nullptr ? of_jsonb(parsed) : json::string(printed);
}

JsonbValue encode_printed(const ValueEncoder& encoder, Datum value) {
    return json::string(encoder.print(value));
}

// JSON has no number for NaN or an infinity.
JsonbValue encode_float(const ValueEncoder& encoder, Datum value) {
    const char* printed = encoder.print(value);
    if (std::strpbrk(printed, "NI") != nullptr) {
        return json::string(printed);
    }
    return of_numeric(DatumGetNumeric(
        DirectFunctionCall3(numeric_in, CStringGetDatum(printed), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
}

JsonbValue encode_numeric(const ValueEncoder& encoder, Datum value) {
    Numeric number = DatumGetNumeric(value);
    return numeric_is_nan(number) || numeric_is_inf(number) ? encode_printed(encoder, value) : of_numeric(number);
}

ValueEncoder::Function function_for(Oid type) {
    switch (type) {
    case BOOLOID:
        return [](const ValueEncoder&, Datum value) { return json::boolean(DatumGetBool(value)); };
    case INT2OID:
        return [](const ValueEncoder&, Datum value) { return json::number(DatumGetInt16(value)); };
    case INT4OID:
        return [](const ValueEncoder&, Datum value) { return json::number(DatumGetInt32(value)); };
    case INT8OID:
        return [](const ValueEncoder&, Datum value) { return json::number(DatumGetInt64(value)); };
    case FLOAT4OID:
    case FLOAT8OID:
        return encode_float;
    case NUMERICOID:
        return encode_numeric;
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
        return [](const ValueEncoder&, Datum value) { return json::string_or_null({value, false}); };
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return [](const ValueEncoder& encoder, Datum value) { return json::time(value, encoder.type().type); };
    case JSONOID:
        return [](const ValueEncoder&, Datum value) { return of_json(value); };
    case JSONBOID:
        return [](const ValueEncoder&, Datum value) { return of_jsonb(value); };
    default:
        return nullptr;
    }
}

// The cast to json of an extension's type, such as hstore. It must be in C, which only a superuser can declare.
Oid compiled_cast_to_json(Oid type) {
    Oid function = InvalidOid;
    if (type < FirstNormalObjectId ||
        find_coercion_pathway(JSONOID, type, COERCION_EXPLICIT, &function) != COERCION_PATH_FUNC) {
        return InvalidOid;
    }
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (tuple == nullptr) {
        return InvalidOid;
    }
    const auto* facts = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
    const bool is_compiled = facts->prolang == ClanguageId && facts->pronargs == 1;
    ReleaseSysCache(tuple);
    return is_compiled ? function : InvalidOid;
}

// Takes the elements of one dimension from `next`.
JsonbValue nested_array(std::span<const int> lengths, FunctionRef<JsonbValue()> next) {
    const int length = lengths.empty() ? 0 : lengths.front();
    JsonbValue array{};
    array.type = jbvArray;
    array.val.array.nElems = length;
    array.val.array.elems = static_cast<JsonbValue*>(palloc(sizeof(JsonbValue) * length));
    for (int i = 0; i < length; ++i) {
        array.val.array.elems[i] = lengths.size() > 1 ? nested_array(lengths.subspan(1), next) : next();
    }
    return array;
}

} // namespace

void pin_value_formats(const pg::LocalSettings& settings) {
    settings.pin_formats();
    settings.set("search_path", "pg_catalog, pg_temp");
    settings.set("lc_monetary", "C");
    settings.set("quote_all_identifiers", "off");
}

JsonbValue json::null() {
    JsonbValue value{};
    value.type = jbvNull;
    return value;
}

JsonbValue json::boolean(bool value) {
    JsonbValue result{};
    result.type = jbvBool;
    result.val.boolean = value;
    return result;
}

JsonbValue json::number(int64 value) {
    return of_numeric(int64_to_numeric(value));
}

JsonbValue json::string(StringView value) {
    JsonbValue result{};
    result.type = jbvString;
    result.val.string = {static_cast<int>(value.size()), const_cast<char*>(value.data())};
    return result;
}

JsonbValue json::string_or_null(NullableDatum value) {
    if (value.isnull) {
        return null();
    }
    const std::span<const std::uint8_t> bytes = pg::bytes_of(value.value);
    return string({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

JsonbValue json::time(Datum value, Oid type) {
    const int utc = 0;
    return string(JsonEncodeDateTime(nullptr, value, type, &utc));
}

bool json::comes_before(StringView a, StringView b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
}

JsonbPair json::member(StringView name, const JsonbValue& value) {
    return {string(name), value, 0};
}

JsonbValue json::object(std::span<const JsonbPair> members) {
    JsonbValue result{};
    result.type = jbvObject;
    result.val.object.nPairs = static_cast<int>(members.size());
    result.val.object.pairs = const_cast<JsonbPair*>(members.data());
    return result;
}

JsonbValue json::object(std::initializer_list<JsonbPair> members) {
    auto* copy = static_cast<JsonbPair*>(palloc(sizeof(JsonbPair) * members.size()));
    std::ranges::copy(members, copy);
    return object(std::span<const JsonbPair>(copy, members.size()));
}

ValueEncoder::ValueEncoder(pg::ColumnType type, Format format) : type_(type), format_(format) {
    check_stack_depth();
    type_.type = getBaseTypeAndTypmod(type.type, &type_.modifier);
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type_.type, &output, &is_varlena);
    fmgr_info(output, &output_);
    encode_ = format == Format::debezium ? debezium_function_for(type_) : nullptr;
    encode_ = encode_ != nullptr ? encode_ : function_for(type_.type);
    if (encode_ != nullptr) {
        return;
    }
    if (const Oid element = get_element_type(type_.type); element != InvalidOid) {
        element_ = pg::make<ValueEncoder>(pg::ColumnType{element, type_.modifier}, format);
        encode_ = encode_array;
    } else if (format == Format::json && get_typtype(type_.type) == TYPTYPE_COMPOSITE) {
        list_fields();
        encode_ = encode_row;
    } else {
        cast_ = compiled_cast_to_json(type_.type);
        encode_ = cast_ != InvalidOid ? encode_by_cast : encode_printed;
    }
}

void ValueEncoder::list_fields() {
    for (const pg::Column& column : pg::columns_of(lookup_rowtype_tupdesc_copy(type_.type, -1))) {
        fields_.push_back({column.name, column.position, pg::make<ValueEncoder>(column.type, format_)});
    }
    std::sort(fields_.begin(), fields_.end(),
              [](const Field& a, const Field& b) { return json::comes_before(a.name, b.name); });
}

JsonbValue ValueEncoder::encode_array(const ValueEncoder& self, Datum value) {
    ArrayType* array = DatumGetArrayTypeP(value);
    ArrayIterator elements = array_create_iterator(array, 0, nullptr);
    return nested_array({ARR_DIMS(array), static_cast<std::size_t>(ARR_NDIM(array))}, [&] {
        NullableDatum element{};
        array_iterate(elements, &element.value, &element.isnull);
        return element.isnull ? json::null() : self.element_->encode(element.value);
    });
}

JsonbValue ValueEncoder::encode_row(const ValueEncoder& self, Datum value) {
    HeapTupleHeader row = DatumGetHeapTupleHeader(value);
    auto* members = static_cast<JsonbPair*>(palloc(sizeof(JsonbPair) * self.fields_.size()));
    std::ranges::transform(self.fields_, members, [&](const Field& field) {
        bool is_null = false;
        const Datum part = GetAttributeByNum(row, static_cast<AttrNumber>(field.position + 1), &is_null);
        return json::member(field.name, is_null ? json::null() : field.encoder->encode(part));
    });
    return json::object(std::span<const JsonbPair>(members, self.fields_.size()));
}

// Debezium gives a document as a string.
JsonbValue ValueEncoder::encode_by_cast(const ValueEncoder& self, Datum value) {
    const Datum document = OidFunctionCall1(self.cast_, value);
    return self.format_ == Format::json ? of_json(document) : json::string_or_null({document, false});
}

} // namespace cdc::store::events
