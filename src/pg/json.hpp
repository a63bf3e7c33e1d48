// Keeping a struct as jsonb.
//
// A struct lists its fields once, for writing and reading alike:
//
//     static void fields(auto& self, const auto& field) { field("name", self.name); }
//
// A field is a bool, an integer, a String, an Interval or another such struct, or an optional, a Vector or a Map by
// String of these. A field that is false, zero or empty is left out, so it must have no other default. A key that is no
// field is an error.
#pragma once

#include "pg/value.hpp"

struct JsonbValue;
struct JsonbParseState;

namespace cdc::pg {

// A value within a document, which must outlive it. Reading it as another type is an error.
class JsonNode {
public:
    explicit JsonNode(const JsonbValue& value) : value_(&value) {}

    bool boolean() const;
    int64 integer() const;
    StringView string() const;
    void for_each_element(FunctionRef<void(JsonNode)> visit) const;
    void for_each_member(FunctionRef<void(StringView key, JsonNode)> visit) const;

    [[noreturn]] static void fail_for_unknown_key(StringView key);

private:
    const JsonbValue* value_;
};

// A jsonb object that owns its bytes. The default has no members.
class Json {
public:
    Json() = default;
    explicit Json(Datum jsonb);

    Value value() const;
    JsonNode root() const;
    std::optional<JsonNode> member(StringView key) const;

    friend bool operator==(const Json& a, const Json& b) { return a.bytes_ == b.bytes_; }

private:
    Vector<char> bytes_;
};

// The keys and strings that it is given must last until finish().
class JsonWriter {
public:
    void boolean(bool value);
    void integer(int64 value);
    void string(StringView value);
    void key(StringView name);
    void begin_array();
    void end_array();
    void begin_object();
    void end_object();
    Json finish() const;

private:
    void add(JsonbValue& scalar);

    JsonbParseState* state_ = nullptr;
    JsonbValue* last_ = nullptr;
    bool follows_key_ = false;
};

namespace json {

template <class T>
concept Optional = requires(T value) {
    value.has_value();
};
template <class T>
concept Keyed = requires {
    typename T::mapped_type;
};
template <class T>
concept Container = requires(T value) {
    value.empty();
};

template <class T>
void visit_fields(T& record, const auto& field) {
    if constexpr (std::is_same_v<std::remove_const_t<T>, Interval>) {
        field("months", record.month);
        field("days", record.day);
        field("microseconds", record.time);
    } else {
        T::fields(record, field);
    }
}

template <class T>
bool is_left_out(const T& value) {
    if constexpr (Optional<T> || std::is_integral_v<T>) {
        return !value;
    } else if constexpr (Container<T>) {
        return value.empty();
    } else {
        return false;
    }
}

template <class T>
void write(JsonWriter& writer, const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
        writer.boolean(value);
    } else if constexpr (std::is_integral_v<T>) {
        writer.integer(value);
    } else if constexpr (std::is_same_v<T, String>) {
        writer.string(value);
    } else if constexpr (Optional<T>) {
        json::write(writer, *value);
    } else if constexpr (Keyed<T>) {
        writer.begin_object();
        for (const auto& [key, member] : value) {
            writer.key(key);
            json::write(writer, member);
        }
        writer.end_object();
    } else if constexpr (Container<T>) {
        writer.begin_array();
        for (const auto& element : value) {
            json::write(writer, element);
        }
        writer.end_array();
    } else {
        writer.begin_object();
        visit_fields(value, [&](StringView key, const auto& field) {
            if (!is_left_out(field)) {
                writer.key(key);
                json::write(writer, field);
            }
        });
        writer.end_object();
    }
}

template <class T>
void read(JsonNode node, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
        value = node.boolean();
    } else if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(node.integer());
    } else if constexpr (std::is_same_v<T, String>) {
        value = node.string();
    } else if constexpr (Optional<T>) {
        json::read(node, value.emplace());
    } else if constexpr (Keyed<T>) {
        node.for_each_member([&](StringView key, JsonNode member) { json::read(member, value[String(key)]); });
    } else if constexpr (Container<T>) {
        node.for_each_element([&](JsonNode element) { json::read(element, value.emplace_back()); });
    } else {
        node.for_each_member([&](StringView key, JsonNode member) {
            bool is_known = false;
            visit_fields(value, [&](StringView name, auto& field) {
                if (name == key) {
                    json::read(member, field);
                    is_known = true;
                }
            });
            if (!is_known) {
                JsonNode::fail_for_unknown_key(key);
            }
        });
    }
}

} // namespace json

template <class T>
Json to_json(const T& record) {
    JsonWriter writer;
    json::write(writer, record);
    return writer.finish();
}

template <class T>
T from_json(JsonNode node) {
    T record{};
    json::read(node, record);
    return record;
}

} // namespace cdc::pg
