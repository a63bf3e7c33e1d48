#include "model/base/definition.hpp"

#include "catalog/relations.hpp"
#include "core/names.hpp"
#include "pg/error.hpp"
#include "pg/expression.hpp"

namespace cdc::model {
namespace {

// Options are flat, so the parts of a definition are told apart by prefixes. The first input has none.
String input_prefix(std::size_t index) {
    return index == 0 ? String() : text("input_{}.", index + 1);
}

String reading_prefix(const String& input, std::size_t index) {
    return index == 0 ? input : text("{}lookup_{}.", input, index);
}

template <class T>
Strings each(const Vector<T>& items, String T::*part) {
    Strings parts;
    for (const T& item : items) {
        parts.push_back(item.*part);
    }
    return parts;
}

template <class T>
Vector<T> paired(const Strings& first, const Strings& second) {
    Vector<T> items;
    for (std::size_t i = 0; i < first.size(); ++i) {
        items.push_back({first[i], second.at(i)});
    }
    return items;
}

template <class T>
void set_if_any(catalog::Options& options, const String& name, const T& value) {
    if (!value.empty()) {
        options.set(name, value);
    }
}

void add_group(catalog::Options& options, const char* prefix, const catalog::Options& group) {
    for (const auto& [name, value] : group.all()) {
        options.set(String(prefix) + name, value);
    }
}

catalog::Options group_of(const catalog::Options& options, StringView prefix) {
    catalog::Options group;
    for (const auto& [name, value] : options.all()) {
        if (name.view().starts_with(prefix)) {
            group.set(name.view().substr(prefix.size()), value);
        }
    }
    return group;
}

void add_input(catalog::Options& options, const String& prefix, const Input& input) {
    for (std::size_t i = 0; i < input.tables.size(); ++i) {
        const String table = reading_prefix(prefix, i);
        options.set(table + "source", input.tables[i].source);
        options.set(table + "source_ordinals", input.tables[i].ordinals);
        set_if_any(options, table + "alias", input.tables[i].alias);
        set_if_any(options, table + "on", input.tables[i].condition);
    }
    options.set(prefix + "business_key", input.key);
    options.set(prefix + "attributes", each(input.values, &Mapping::expression));
    options.set(prefix + "columns", each(input.values, &Mapping::name));
    set_if_any(options, prefix + "filter", input.filter);
    set_if_any(options, prefix + "record_source", input.label);
    set_if_any(options, prefix + "via", input.via);
}

Input input_of(const catalog::Options& options, const String& prefix) {
    Input input{{},
                options.list(prefix + "business_key"),
                paired<Mapping>(options.list(prefix + "columns"), options.list(prefix + "attributes")),
                options.text(prefix + "filter"),
                options.text(prefix + "record_source"),
                options.text(prefix + "via")};
    for (String table = prefix; options.has(table + "source"); table = reading_prefix(prefix, input.tables.size())) {
        input.tables.push_back(
            {options.text(table + "source"), options.text(table + "alias"), options.text(table + "on"),
             pg::from_datum<Vector<int32>>(pg::from_text(INT4ARRAYOID, options.text(table + "source_ordinals")))});
    }
    return input;
}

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

Strings Input::attribute_names() const {
    Strings names;
    for (const Mapping& value : values) {
        if (value.is_attribute()) {
            names.push_back(value.name);
        }
    }
    return names;
}

Definition Definition::of(const catalog::Object& model) {
    const catalog::Options& options = model.options;
    Definition definition{options.text("stem"),
                          options.list("key_columns"),
                          {},
                          paired<Reference>(options.list("references"), options.list("roles")),
                          group_of(options, "setting."),
                          group_of(options, "column_names."),
                          group_of(options, "state.")};
    while (options.has(input_prefix(definition.inputs.size()) + "source")) {
        definition.inputs.push_back(input_of(options, input_prefix(definition.inputs.size())));
    }
    return definition;
}

catalog::Options Definition::to_options() const {
    catalog::Options options;
    options.set("stem", stem);
    options.set("key_columns", key_names);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        add_input(options, input_prefix(i), inputs[i]);
    }
    set_if_any(options, "references", each(references, &Reference::model));
    set_if_any(options, "roles", each(references, &Reference::role));
    add_group(options, "setting.", settings);
    add_group(options, "column_names.", column_names);
    add_group(options, "state.", state);
    return options;
}

Strings Definition::reads() const {
    Strings names = each(references, &Reference::model);
    for (const Input& input : inputs) {
        for (const Reading& table : input.tables) {
            names.push_back(table.source);
        }
    }
    return names;
}

String Definition::housekeeping_name(const String& default_name) const {
    return column_names.has(default_name) ? column_names.text(default_name) : default_name;
}

std::optional<TimestampTz> Definition::noted_time(StringView name) const {
    return state.has(name) ? std::optional(DatumGetTimestampTz(pg::from_text(TIMESTAMPTZOID, state.text(name))))
                           : std::nullopt;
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

String key_column_for(const String& role) {
    return generated_name("", role, "_key");
}

// Looked for among the dependencies, since another object may have taken the name of one that is gone.
catalog::Object dependency(const catalog::Object& model, const String& name) {
    std::optional<catalog::Object> found = catalog::find_object(name);
    if (!found || !contains(catalog::dependencies_of(model.id), found->id)) {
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
