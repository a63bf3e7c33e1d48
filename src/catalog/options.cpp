#include "catalog/options.hpp"

#include "pg/error.hpp"
#include "pg/role.hpp"

extern "C" {
#include "utils/jsonb.h"
}

namespace cdc::catalog {
namespace {

StringView string_of(const JsonbValue& value) {
    return {value.val.string.val, static_cast<std::size_t>(value.val.string.len)};
}

} // namespace

String canonical_text(const pg::Value& value) {
    const pg::LocalSettings settings;
    settings.pin_formats();
    return pg::to_text(value.type, value.datum);
}

Options Options::from_jsonb(Datum object) {
    Options options;
    Jsonb* document = DatumGetJsonbP(object);
    JsonbIterator* iterator = JsonbIteratorInit(&document->root);
    JsonbValue value;
    String key;
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE;) {
        if (token == WJB_KEY) {
            key = string_of(value);
        } else if (token == WJB_VALUE && value.type == jbvString) {
            options.values_.emplace(key, string_of(value));
        } else if (!JB_ROOT_IS_OBJECT(document) || token == WJB_VALUE) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     cdc::text("{} is not a JSON object whose values are strings", pg::to_text(JSONBOID, object)));
        }
    }
    return options;
}

pg::Value Options::to_jsonb() const {
    Strings pairs;
    for (const auto& [name, value] : values_) {
        pairs.push_back(name);
        pairs.push_back(value);
    }
    return {JSONBOID, DirectFunctionCall1(jsonb_object, pg::Value(pairs).datum)};
}

void Options::set(StringView name, const pg::Value& value) {
    if (value.is_null) {
        values_.erase(String(name));
        return;
    }
    values_[String(name)] = canonical_text(value);
}

String Options::text(StringView name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? String() : found->second;
}

Strings Options::list(StringView name) const {
    return has(name) ? pg::from_datum<Strings>(pg::from_text(TEXTARRAYOID, text(name))) : Strings();
}

std::optional<Interval> Options::interval(StringView name) const {
    return has(name) ? std::optional(pg::from_datum<Interval>(pg::from_text(INTERVALOID, text(name)))) : std::nullopt;
}

void Options::require_same(const Options& repeated, const String& object, const String& hint) const {
    for (const Options* side : {this, &repeated}) {
        for (const auto& [name, value] : side->values_) {
            if (has(name) == repeated.has(name) && text(name) == repeated.text(name)) {
                continue;
            }
            const bool is_flag =
                (flag(name) && repeated.text(name) == "f") || (text(name) == "f" && repeated.flag(name));
            const auto shown = [is_flag, &key = name](const Options& options) {
                if (!options.has(key)) {
                    return String("NULL");
                }
                return is_flag ? String(options.flag(key) ? "true" : "false") : Sql(Literal{options.text(key)}).text();
            };
            pg::fail(ERRCODE_DUPLICATE_OBJECT,
                     cdc::text("{} already exists with {} => {}, not {}", object, name, shown(*this), shown(repeated)),
                     {.hint = hint});
        }
    }
}

} // namespace cdc::catalog
