#include "job/context/variables.hpp"

#include "catalog/access.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "utils/json.h"
#include "utils/jsonb.h"
}

namespace cdc::job {
namespace {

Variables* step_variables = nullptr;
bool variables_are_blank = false;

String json_string(const String& value) {
    StringInfoData quoted;
    initStringInfo(&quoted);
    escape_json(&quoted, value.c_str());
    return quoted.data;
}

} // namespace

Values values_from_json(const String& json) {
    Values values;
    if (json.empty()) {
        return values;
    }
    const Datum document = pg::from_text(JSONBOID, json);
    if (!JB_ROOT_IS_OBJECT(DatumGetJsonbP(document))) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "variables must be a JSON object",
                 {.hint = R"(Write them like '{"since": "2024-01-01"}'.)"});
    }
    for (const pg::Row& row : catalog::query("SELECT key, value FROM jsonb_each_text($1)", {{JSONBOID, document}})) {
        values.emplace(row.get<String>(0), row.optional<String>(1));
    }
    return values;
}

String json_of(const Values& values) {
    Strings pairs;
    for (const auto& [name, value] : values) {
        pairs.push_back(json_string(name) + ": " + (value ? json_string(*value) : String("null")));
    }
    return String("{") + join(pairs) + "}";
}

Variables::Variables(const Values& defaults, const Values& own) : layers_{defaults, own} {}

Variables::Variables(const Variables& other) : layers_(other.layers_) {}

Variables& Variables::operator=(const Variables& other) {
    if (this != &other) {
        const pg::InContext scope(home_);
        layers_ = other.layers_;
    }
    return *this;
}

const std::optional<String>* Variables::find(StringView name) const {
    const std::optional<String>* innermost = nullptr;
    for (const Values& layer : layers_) {
        if (const auto found = layer.find(name); found != layer.end()) {
            innermost = &found->second;
        }
    }
    return innermost;
}

void Variables::set(const String& name, const std::optional<String>& value) {
    const pg::InContext scope(home_);
    std::size_t layer = layers_.size() - 1;
    while (layer > 1 && !layers_[layer].contains(name)) {
        --layer;
    }
    layers_[layer][name] = value;
}

void Variables::enter(const Values& row) {
    const pg::InContext scope(home_);
    layers_.push_back(row);
}

Variables& current_variables() {
    static Variables* session = nullptr;
    if (step_variables == nullptr && session == nullptr) {
        const pg::InContext lasting(TopMemoryContext);
        session = pg::make<Variables>();
    }
    return step_variables != nullptr ? *step_variables : *session;
}

void with_variables(Variables& variables, FunctionRef<void()> body) {
    pg::with_value(step_variables, &variables, body);
}

void without_variables(FunctionRef<void()> body) {
    pg::with_value(variables_are_blank, true, body);
}

std::optional<String> read_variable(const String& name) {
    if (variables_are_blank) {
        return std::nullopt;
    }
    const std::optional<String>* value = current_variables().find(name);
    if (value == nullptr) {
        pg::fail(
            ERRCODE_UNDEFINED_OBJECT, text("variable \"{}\" is not set", name),
            {.hint = "Give it in the variables of the job, its configuration or the run, or call cdc_set_variable."});
    }
    return *value;
}

} // namespace cdc::job
