#include "pg/json.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "utils/jsonb.h"
#include "utils/numeric.h"
}

namespace cdc::pg {
namespace {

void require_json_type(bool has_it, const char* type) {
    if (!has_it) {
        fail(ERRCODE_DATA_CORRUPTED, text("a stored definition has a value that should be {}", type));
    }
}

JsonbValue json_string(StringView value) {
    JsonbValue scalar{};
    scalar.type = jbvString;
    scalar.val.string.val = const_cast<char*>(value.data());
    scalar.val.string.len = static_cast<int>(value.size());
    return scalar;
}

} // namespace

bool JsonNode::boolean() const {
    require_json_type(value_->type == jbvBool, "a boolean");
    return value_->val.boolean;
}

int64 JsonNode::integer() const {
    require_json_type(value_->type == jbvNumeric, "a number");
    return DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(value_->val.numeric)));
}

StringView JsonNode::string() const {
    require_json_type(value_->type == jbvString, "a string");
    return {value_->val.string.val, static_cast<std::size_t>(value_->val.string.len)};
}

void JsonNode::for_each_element(FunctionRef<void(JsonNode)> visit) const {
    require_json_type(value_->type == jbvBinary && JsonContainerIsArray(value_->val.binary.data), "an array");
    JsonbIterator* iterator = JsonbIteratorInit(value_->val.binary.data);
    JsonbValue element;
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(&iterator, &element, true)) != WJB_DONE;) {
        if (token == WJB_ELEM) {
            visit(JsonNode(element));
        }
    }
}

void JsonNode::for_each_member(FunctionRef<void(StringView key, JsonNode)> visit) const {
    require_json_type(value_->type == jbvBinary && JsonContainerIsObject(value_->val.binary.data), "an object");
    JsonbIterator* iterator = JsonbIteratorInit(value_->val.binary.data);
    JsonbValue member;
    StringView key;
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(&iterator, &member, true)) != WJB_DONE;) {
        if (token == WJB_KEY) {
            key = JsonNode(member).string();
        } else if (token == WJB_VALUE) {
            visit(key, JsonNode(member));
        }
    }
}

void JsonNode::fail_for_unknown_key(StringView key) {
    fail(ERRCODE_DATA_CORRUPTED, text("a stored definition has the unknown key \"{}\"", key));
}

Json::Json(Datum jsonb) {
    const auto* start = reinterpret_cast<const char*>(DatumGetJsonbP(jsonb));
    bytes_.assign(start, start + VARSIZE(start));
}

Value Json::value() const {
    return {JSONBOID, bytes_.empty() ? from_text(JSONBOID, "{}") : PointerGetDatum(bytes_.data())};
}

JsonNode Json::root() const {
    auto* document = make<JsonbValue>();
    JsonbToJsonbValue(DatumGetJsonbP(value().datum), document);
    return JsonNode(*document);
}

std::optional<JsonNode> Json::member(StringView key) const {
    const JsonbValue* found = getKeyJsonValueFromContainer(&DatumGetJsonbP(value().datum)->root, key.data(),
                                                           static_cast<int>(key.size()), nullptr);
    return found == nullptr ? std::nullopt : std::optional(JsonNode(*found));
}

void JsonWriter::add(JsonbValue& scalar) {
    pushJsonbValue(&state_, std::exchange(follows_key_, false) ? WJB_VALUE : WJB_ELEM, &scalar);
}

void JsonWriter::boolean(bool value) {
    JsonbValue scalar{};
    scalar.type = jbvBool;
    scalar.val.boolean = value;
    add(scalar);
}

void JsonWriter::integer(int64 value) {
    JsonbValue scalar{};
    scalar.type = jbvNumeric;
    scalar.val.numeric = int64_to_numeric(value);
    add(scalar);
}

void JsonWriter::string(StringView value) {
    JsonbValue scalar = json_string(value);
    add(scalar);
}

void JsonWriter::key(StringView name) {
    JsonbValue scalar = json_string(name);
    pushJsonbValue(&state_, WJB_KEY, &scalar);
    follows_key_ = true;
}

void JsonWriter::begin_array() {
    follows_key_ = false;
    pushJsonbValue(&state_, WJB_BEGIN_ARRAY, nullptr);
}

void JsonWriter::end_array() {
    last_ = pushJsonbValue(&state_, WJB_END_ARRAY, nullptr);
}

void JsonWriter::begin_object() {
    follows_key_ = false;
    pushJsonbValue(&state_, WJB_BEGIN_OBJECT, nullptr);
}

void JsonWriter::end_object() {
    last_ = pushJsonbValue(&state_, WJB_END_OBJECT, nullptr);
}

Json JsonWriter::finish() const {
    Assert(state_ == nullptr && last_ != nullptr);
    return Json(JsonbPGetDatum(JsonbValueToJsonb(last_)));
}

} // namespace cdc::pg
