#include "definitions/model_arguments.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "definitions/call.hpp"
#include "model/base/column_uses.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/kind/kinds.hpp"
#include "pg/tokens.hpp"
#include "model/base/timed_columns.hpp"

namespace cdc::definitions {
namespace {

using model::Definition;
using model::Input;

// The arguments that hold one expression, with the value that the definition makes of each.
constexpr auto expression_arguments = std::to_array<std::pair<const char*, const char*>>({
    {"effective_time", model::own_time_value},
    {"load_date", model::own_time_value},
    {"record_source_column", model::record_source_value},
    {"event_time", model::event_time_value},
    {"delete_when", "hdr__is_delete"},
    {"hierarchy", "hdr__tree"},
    {"parent", "hdr__parent"},
    {"label", model::label_value},
    {"sort_order", model::sort_order_value},
    {"operator", "hdr__operator"},
});

String identifier(const String& name) {
    return quote_identifier(name.c_str());
}

Definition definition_named(const String& name) {
    const std::optional<catalog::Object> found = catalog::find_object(name);
    return found && found->is_model() ? Definition::of(*found) : Definition();
}

Strings part_of(const Strings& names, std::size_t first, std::size_t count) {
    Strings part;
    for (std::size_t i = first; i < names.size() && part.size() < count; ++i) {
        part.push_back(names[i]);
    }
    return part;
}

// The columns that hold a link's dependent keys, or a satellite's multi-active key.
Strings extra_key_of(const Definition& definition, const Input& input) {
    const std::size_t count = definition.settings.extra_key.size();
    return identifiers(part_of(input.key, input.key.size() - count, count));
}

String reference_clause(const model::Reference& reference, const Strings& columns) {
    String clause = columns.empty() ? reference.model : text("{}({})", reference.model, join(columns));
    return reference.role == definition_named(reference.model).stem
               ? clause
               : text("{} AS {}", clause, identifier(reference.role));
}

Strings vault_references(const Definition& definition, const Input& input) {
    Strings clauses;
    std::size_t first = 0;
    for (const model::Reference& reference : definition.references) {
        const std::size_t count = definition_named(reference.model).key_names.size();
        clauses.push_back(reference_clause(reference, identifiers(part_of(input.key, first, count))));
        first += count;
    }
    return clauses;
}

Strings attributes_where(const Input& input, FunctionRef<bool(const String&)> wanted) {
    Strings attributes;
    for (const model::Mapping& value : input.values) {
        if (const String name = identifier(value.name); value.is_attribute() && wanted(value.name)) {
            attributes.push_back(value.expression == name ? name : text("{} AS {}", value.expression, name));
        }
    }
    return attributes;
}

void set_input(catalog::Options& arguments, const Input& input) {
    arguments.set("source", table_read_by(input.tables.front()));
    set_or_remove(arguments, "filter", input.filter);
    set_or_remove(arguments, "record_source",
                  input.find_value(model::record_source_value) == nullptr ? input.label : String());
    Strings lookups;
    for (std::size_t i = 1; i < input.tables.size(); ++i) {
        const model::Reading& lookup = input.tables[i];
        lookups.push_back(text("{} AS {}{} ON {}", table_read_by(lookup), identifier(lookup.alias),
                               lookup.is_as_of ? " AS OF event_time" : "", lookup.condition));
    }
    set_or_remove(arguments, "lookups", lookups);
    for (const auto& [argument, name] : expression_arguments) {
        if (const model::Mapping* value = input.find_value(name)) {
            arguments.set(argument, value->expression);
        }
    }
}

void set_dimension(catalog::Options& arguments, const Definition& definition) {
    const model::Settings& settings = definition.settings;
    arguments.set("business_key", identifiers(definition.inputs.front().key));
    set_or_remove(arguments, "type0", identifiers(settings.type0));
    set_or_remove(arguments, "type1", identifiers(settings.type1));
    set_or_remove(arguments, "type3", identifiers(settings.type3));
    set_or_remove(arguments, "type6", identifiers(settings.type6));
    arguments.set("on_delete", settings.ignores_deletes ? "ignore" : "close");
    arguments.set("open_end", settings.open_end ? std::optional(pg::Timestamp{*settings.open_end}) : std::nullopt);
}

// The definition has the milestones' conditions in the order of the call, whose clauses end with their names.
void set_milestones(catalog::Options& arguments, const Input& input) {
    Strings clauses = arguments.list("milestones");
    auto clause = clauses.begin();
    for (const model::Mapping& value : input.values) {
        if (model::is_milestone(value) && clause != clauses.end()) {
            *clause = text("{} AS {}", value.expression, pg::scan_tokens(*clause).back());
            ++clause;
        }
    }
    set_or_remove(arguments, "milestones", clauses);
}

// A fact's delete_when has become a part of its filter.
void set_fact(catalog::Options& arguments, const Definition& definition) {
    const Input& input = definition.inputs.front();
    const auto is_measure = [&](const String& name) { return contains(definition.settings.measures, name); };
    set_or_remove(arguments, "measures", attributes_where(input, is_measure));
    set_or_remove(arguments, "attributes", attributes_where(input, std::not_fn(is_measure)));
    set_milestones(arguments, input);
    arguments.set("delete_when", std::optional<String>());
    arguments.set("aggregate", definition.settings.is_aggregated);
    Strings clauses;
    for (const model::Reference& reference : definition.references) {
        Strings columns;
        while (const model::Mapping* part = input.find_value(model::reference_value(clauses.size(), columns.size()))) {
            columns.push_back(part->expression);
        }
        clauses.push_back(reference_clause(reference, columns));
    }
    arguments.set("dimensions", clauses);
}

// A satellite whose parent is named without columns has the filter of the parent's input too, ahead of its own.
void set_satellite(catalog::Options& arguments, const Definition& definition) {
    const Input& input = definition.inputs.front();
    const model::Reference& parent = definition.references.front();
    set_or_remove(arguments, "unhashed_attributes", identifiers(definition.settings.unhashed));
    arguments.set("historized", definition.settings.is_historized);
    set_or_remove(arguments, "multi_active_key", extra_key_of(definition, input));
    if (definition.settings.supplies_parent) {
        arguments.set("parent", vault_references(definition, input).front());
        return;
    }
    arguments.set("parent", reference_clause(parent, {}));
    const Vector<Input> inputs = definition_named(parent.model).inputs;
    const auto shared =
        std::ranges::find_if(inputs, [&](const Input& other) { return other.source() == input.source(); });
    if (shared == inputs.end() || shared->filter.empty()) {
        return;
    }
    if (const String start = text("({} AND ", shared->filter); input.filter.view().starts_with(start)) {
        arguments.set("filter", input.filter.view().substr(start.size(), input.filter.size() - start.size() - 1));
    } else if (input.filter == shared->filter) {
        arguments.set("filter", std::optional<String>());
    }
}

void set_snapshots(catalog::Options& arguments, const Definition& definition, bool is_bridge) {
    arguments.set("every", definition.settings.every);
    Strings names;
    for (const model::Reference& reference : definition.references) {
        names.push_back(is_bridge ? reference_clause(reference, {}) : reference.model);
    }
    if (is_bridge) {
        arguments.set("path", names);
    } else {
        arguments.set("parent", names.front());
        arguments.set("satellites", part_of(names, 1, names.size()));
    }
}

// A key column keeps its name in the model when the source's is renamed. Those of a link or satellite that hold a
// hub's key are named by the hub.
model::ColumnNames with_key_names(const catalog::Object& model, const Definition& definition) {
    model::ColumnNames names = definition.column_names;
    const Strings key = definition.inputs.empty() ? Strings() : definition.inputs.front().key;
    const bool has_hubs = model.kind == model::link_kind.name || model.kind == model::satellite_kind.name;
    for (std::size_t i = has_hubs ? key.size() - definition.settings.extra_key.size() : 0; i < key.size(); ++i) {
        if (i < definition.key_names.size() && key[i] != definition.key_names[i]) {
            names[String("source.") + key[i]] = definition.key_names[i];
        }
    }
    return names;
}

} // namespace

String table_read_by(const model::Reading& reading) {
    const std::optional<catalog::Object> object = catalog::find_object(reading.source);
    if (!object) {
        return reading.source;
    }
    const ObjectId transform = catalog::transform_of(object->id);
    const Oid table = object->is_model() || transform != 0
                          ? catalog::find_relation(transform != 0 ? transform : object->id, catalog::role::table)
                          : catalog::find_relation(object->id, catalog::role::source);
    return pg::relation_exists(table) ? pg::display_name(table) : reading.source;
}

void set_column_names(catalog::Options& arguments, const model::ColumnNames& names) {
    catalog::Options quoted;
    for (const auto& [usual, name] : names) {
        quoted.set(usual, identifier(name));
    }
    arguments.set("column_names", names.empty() ? pg::Value(std::optional<String>()) : quoted.to_jsonb());
}

void set_model_arguments(catalog::Options& arguments, const catalog::Object& model, const Definition& definition) {
    const model::Settings& settings = definition.settings;
    const auto is = [&](const model::Kind& kind) { return model.kind == kind.name; };
    set_column_names(arguments, with_key_names(model, definition));
    if (!settings.time_zone.empty()) {
        arguments.set("time_zone", settings.time_zone);
    }
    if (definition.inputs.empty()) {
        set_or_remove(arguments, "filter", settings.filter);
    } else {
        set_input(arguments, definition.inputs.front());
        arguments.set("attributes", attributes_where(definition.inputs.front(), [](const String&) { return true; }));
    }
    if (is(model::dimension_kind)) {
        set_dimension(arguments, definition);
    } else if (is(model::date_dimension_kind)) {
        arguments.set("first_day", settings.first_day);
        arguments.set("last_day", settings.last_day);
        arguments.set("fiscal_year_start", settings.fiscal_year_start);
    } else if (is(model::hierarchy_kind)) {
        arguments.set("member", identifier(definition.inputs.front().key.front()));
    } else if (is(model::fact_kind)) {
        set_fact(arguments, definition);
    } else if (is(model::satellite_kind)) {
        set_satellite(arguments, definition);
    } else if (is(model::pit_kind) || is(model::bridge_kind)) {
        set_snapshots(arguments, definition, is(model::bridge_kind));
    } else {
        set_source_arguments(arguments, model, definition, definition.inputs.front());
        arguments.set("key_style", settings.has_sequence ? "sequence" : "hash");
        arguments.set("hash_profile", settings.hash_profile);
        if (!arguments.has("driving_key") && !settings.driving_key.empty()) {
            arguments.set("driving_key", join(identifiers(settings.driving_key)));
        }
    }
}

void set_source_arguments(catalog::Options& arguments, const catalog::Object& model, const Definition& definition,
                          const Input& input) {
    set_input(arguments, input);
    if (model.kind == model::hub_kind.name) {
        arguments.set("business_key", identifiers(input.key));
    } else {
        arguments.set("hubs", vault_references(definition, input));
        set_or_remove(arguments, "dependent_keys", extra_key_of(definition, input));
    }
}

} // namespace cdc::definitions
