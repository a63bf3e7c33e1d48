#include "model/base/definition.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "core/names.hpp"
#include "model/base/flat_definition.hpp"
#include "pg/error.hpp"
#include "pg/expression.hpp"

namespace cdc::model {
namespace {

void rename_in_input(Input& input, const String& alias, const String& old_name, const String& new_name) {
    const auto rename = [&](String& expression) {
        if (!expression.empty()) {
            expression = pg::rename_column(expression, alias, old_name, new_name);
        }
    };
    if (alias.empty()) {
        std::replace(input.key.begin(), input.key.end(), old_name, new_name);
    }
    for (Mapping& value : input.values) {
        rename(value.expression);
    }
    for (Reading& table : input.tables) {
        rename(table.condition);
    }
    rename(input.filter);
}

} // namespace

const Mapping* Input::find_value(StringView name) const {
    const auto found =
        std::find_if(values.begin(), values.end(), [&](const Mapping& value) { return value.name == name; });
    return found == values.end() ? nullptr : &*found;
}

bool Input::covers(const Input& other) const {
    return source() == other.source() && key == other.key && (filter.empty() || filter == other.filter) &&
           own_time() == other.own_time();
}

String Input::own_time() const {
    const Mapping* time = find_value(own_time_value);
    return time == nullptr ? String() : time->expression;
}

Strings Input::attribute_names() const {
    Strings names;
    for (const Mapping& value : values) {
        if (value.is_attribute()) {
            names.push_back(value.name);
        }
    }
    return names;
}

ModelState ModelState::of(const catalog::Object& model) {
    if (model.is_transform() || is_stored_flat(model)) {
        return Definition::of(model).state;
    }
    const std::optional<pg::JsonNode> state = model.definition.member("state");
    return state ? pg::from_json<ModelState>(*state) : ModelState();
}

Definition Definition::of(const catalog::Object& model) {
    if (model.kind == catalog::kind::cube || model.is_transform()) {
        return {};
    }
    return is_stored_flat(model) ? from_flat(catalog::Options::from_jsonb(model.definition.value().datum))
                                 : pg::from_json<Definition>(model.definition.root());
}

pg::Json Definition::to_json() const {
    Assert(std::none_of(inputs.begin(), inputs.end(), [](const Input& input) { return input.tables.empty(); }));
    pg::Json stored = pg::to_json(*this);
    Assert(pg::to_json(pg::from_json<Definition>(stored.root())) == stored);
    return stored;
}

void Definition::save_in(catalog::Object& model) const {
    model.definition = to_json();
    catalog::update_object(model);
}

Strings Definition::reads() const {
    Strings names;
    for (const Reference& reference : references) {
        names.push_back(reference.model);
    }
    for (const Input& input : inputs) {
        for (const Reading& table : input.tables) {
            names.push_back(table.source);
        }
    }
    return names;
}

String Definition::housekeeping_name(const String& default_name) const {
    const auto found = column_names.find(default_name);
    return found == column_names.end() ? default_name : found->second;
}

String Definition::key_column() const {
    return housekeeping_name(key_column_for(stem));
}

void Definition::rename_column(const String& source, const String& old_name, const String& new_name) {
    for (Input& input : inputs) {
        for (const Reading& table : input.tables) {
            if (table.source == source) {
                rename_in_input(input, table.alias, old_name, new_name);
            }
        }
    }
}

bool has_inputs(const catalog::Object& object) {
    return object.is_model() && !object.is_transform() && !Definition::of(object).inputs.empty();
}

String key_column_for(const String& role) {
    return generated_name("", role, "_key");
}

// The object must be among the model's dependencies, since another object may have taken the name of one that is gone.
catalog::Object dependency(const catalog::Object& model, const String& name) {
    std::optional<catalog::Object> found = catalog::find_object(name);
    if (!found || !catalog::reads(model.id, found->id)) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("the source of {}, \"{}\", no longer exists", model.display(), name),
                 {.hint = "Declare the model again, passing replace => true."});
    }
    return std::move(*found);
}

void fail_for_new_key(const catalog::Object& model, const String& referenced) {
    pg::fail(ERRCODE_INVALID_FOREIGN_KEY,
             text("{} refers to \"{}\", which has another key now", model.display(), referenced),
             {.hint = "Declare the model again, passing replace => true."});
}

Oid table_of(const catalog::Object& model, const char* role) {
    const Oid found = catalog::find_relation(model.id, role);
    if (found == InvalidOid) {
        const bool is_main = StringView(role) == catalog::role::table;
        pg::fail(ERRCODE_UNDEFINED_TABLE,
                 text("the {}table of {} no longer exists", is_main ? String() : String(role) + " ", model.display()),
                 {.hint = is_main ? "Remove the model with cdc_drop()." : "cdc_rebuild() makes it again."});
    }
    return found;
}

} // namespace cdc::model
