#include "job/context/options.hpp"

namespace cdc::job {
namespace {

namespace kind = catalog::kind;

constexpr auto all_options = std::to_array<Option>({
    {kind::file_format, "columns", TEXTOID, true},
    {kind::file_format, "delimiter", TEXTOID, true},
    {kind::file_format, "header", BOOLOID, true},
    {kind::file_format, "skip_rows", INT4OID, true},
    {kind::file_format, "encoding", TEXTOID, true},
    {kind::file_format, "quote", TEXTOID, true},
    {kind::file_format, "null_string", TEXTOID, true},
    {kind::file_format, "date_format", TEXTOID, false},
    {kind::file_format, "decimal_mark", TEXTOID, true},
    {kind::file_format, "escape_formulas", BOOLOID, true},
    {kind::file_format, "thousands_mark", TEXTOID, false},
    {kind::file_format, "skip_footer", INT4OID, false},
    {kind::file_format, "escape", TEXTOID, false},
    {kind::file_format, "date_formats", JSONBOID, false},
    {kind::flow, "query", TEXTOID, true},
    {kind::flow, "target", TEXTOID, false},
    {kind::flow, "target_file", TEXTOID, false},
    {kind::flow, "file_format", TEXTOID, false},
    {kind::flow, "mode", TEXTOID, false},
    {kind::flow, "max_deleted", FLOAT8OID, true},
    {kind::flow, "key_columns", TEXTARRAYOID, false},
    {kind::flow, "update_key_columns", BOOLOID, true},
    {kind::flow, "match_columns", TEXTOID, true},
    {kind::flow, "ignore_value", TEXTOID, false},
    {kind::flow, "on_error", TEXTOID, true},
    {kind::flow, "max_errors", INT4OID, false},
    {kind::flow, "allow_publication", BOOLOID, false},
    {kind::workflow, "steps", TEXTARRAYOID, true},
    {kind::job, "steps", TEXTARRAYOID, true},
    {kind::job, "every", INTERVALOID, false},
    {kind::job, "starting_at", TIMESTAMPTZOID, true},
    {kind::job, "variables", JSONBOID, false},
    {kind::job, "configuration", TEXTOID, false},
    {kind::job, "retries", INT4OID, true},
    {kind::job, "timeout", INTERVALOID, false},
    {kind::job, "trace", BOOLOID, true},
    {kind::job, "time_zone", TEXTOID, true},
    {kind::job, "cron", TEXTOID, false},
    {kind::job, "on_failure", TEXTOID, false},
    {kind::configuration, "variables", JSONBOID, false},
    // Only a configuration's search_path is an argument. Other objects keep the search_path that they were declared
    // under.
    {kind::configuration, "search_path", TEXTOID, false},
    {kind::file_format, "search_path", TEXTOID, true},
    {kind::flow, "search_path", TEXTOID, true},
    {kind::workflow, "search_path", TEXTOID, true},
    {kind::job, "search_path", TEXTOID, true},
});

} // namespace

Vector<Option> options_of(StringView kind) {
    Vector<Option> options;
    std::copy_if(all_options.begin(), all_options.end(), std::back_inserter(options),
                 [&](const Option& option) { return kind == option.kind; });
    return options;
}

std::optional<int64> integer_option(const catalog::Object& object, StringView name) {
    if (!object.options.has(name)) {
        return std::nullopt;
    }
    const int64 value = pg_strtoint64(object.options.text(name).c_str());
    if (value < 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("{} must not be negative", name));
    }
    return value;
}

std::optional<String> text_option(const catalog::Object& object, StringView name) {
    return object.options.has(name) ? std::optional(object.options.text(name)) : std::nullopt;
}

String require_one_of(const catalog::Object& object, StringView name, const Strings& choices) {
    String value = object.options.text(name);
    if (!contains(choices, value)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("{} cannot be '{}'", name, value),
                 {.hint = text("Use '{}'.", join(choices, "' or '"))});
    }
    return value;
}

catalog::Object get_named(const String& name, const char* kind) {
    std::optional<catalog::Object> object = catalog::find_object(name);
    if (!object) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} \"{}\" does not exist", kind, name));
    }
    if (object->kind != kind) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a {}", object->display(), kind));
    }
    return std::move(*object);
}

} // namespace cdc::job
