#include "transform/query/query.hpp"

#include "pg/expression.hpp"

namespace cdc::transform {
namespace {

Sql over_inputs(const ResolvedQuery& query, const Sql& instant, const Sql& inputs_at,
                Sql (Input::*rows)(const Sql&) const) {
    Sql inputs;
    for (std::size_t i = 0; i < query.inputs.size(); ++i) {
        inputs += sql(", {name} AS NOT MATERIALIZED ({rows})", {{"name", Identifier{ResolvedQuery::input_name(i)}},
                                                                {"rows", (query.inputs[i]->*rows)(inputs_at)}});
    }
    return sql("WITH hdr__instant AS NOT MATERIALIZED (SELECT {instant} AS hdr__time) {inputs} "
               "SELECT * FROM ({text}) hdr__result",
               {{"instant", instant}, {"inputs", inputs}, {"text", query.text}});
}

} // namespace

// Setting a locale or the zones' abbreviations reads files, so those are set only if they differ.
void ResolvedQuery::pin_settings(const pg::LocalSettings& settings) const {
    const auto pin = [&](const char* name, const char* value) {
        if (StringView(GetConfigOption(name, false, false)) != value) {
            settings.set(name, value);
        }
    };
    pg::pin_syntax(settings);
    settings.set("TimeZone", time_zone.c_str());
    pin("timezone_abbreviations", "Default");
    pin("transform_null_equals", "off");
    pin("xmlbinary", "base64");
    pin("xmloption", "content");
    for (const auto& [name, value] : locale) {
        pin(name.c_str(), value.c_str());
    }
}

Sql ResolvedQuery::rows_at(const Sql& instant) const {
    return over_inputs(*this, instant, instant, &Input::rows_at);
}

Sql ResolvedQuery::rows_at(const Sql& instant, const Sql& inputs_at) const {
    return over_inputs(*this, instant, inputs_at, &Input::rows_at);
}

Sql ResolvedQuery::live_rows_at(const Sql& instant) const {
    return over_inputs(*this, instant, instant, &Input::live_rows_at);
}

TimestampTz ResolvedQuery::history_from() const {
    TimestampTz first = DT_NOBEGIN;
    for (const Input* input : inputs) {
        first = std::max(first, input->history_from());
    }
    return first;
}

void ResolvedQuery::mark_read() const {
    for (const Input* input : inputs) {
        input->mark_read();
    }
}

} // namespace cdc::transform
