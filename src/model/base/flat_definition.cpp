#include "model/base/flat_definition.hpp"

namespace cdc::model {
namespace {

// The parts of a definition are told apart by prefixes. The first input has none.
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
        set_if_any(options, table + "as_of", String(input.tables[i].is_as_of ? "event_time" : ""));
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

std::optional<TimestampTz> flat_time(const catalog::Options& options, StringView name) {
    return options.has(name) ? std::optional(DatumGetTimestampTz(pg::from_text(TIMESTAMPTZOID, options.text(name))))
                             : std::nullopt;
}

int64 flat_integer(const catalog::Options& options, StringView name) {
    return options.has(name) ? DatumGetInt64(pg::from_text(INT8OID, options.text(name))) : 0;
}

Settings settings_from_flat(const catalog::Options& flat) {
    return {.type0 = flat.list("type0"),
            .type1 = flat.list("type1"),
            .type3 = flat.list("type3"),
            .type6 = flat.list("type6"),
            .ignores_deletes = flat.text("on_delete") == "ignore",
            .open_end = flat_time(flat, "open_end"),
            .first_day = flat.text("first_day"),
            .last_day = flat.text("last_day"),
            .fiscal_year_start = static_cast<int32>(flat_integer(flat, "fiscal_year_start")),
            .measures = flat.list("measures"),
            .is_aggregated = flat.flag("aggregate"),
            .has_sequence = flat.text("key_style") == "sequence",
            .hash_profile = flat.text("hash_profile"),
            .extra_key = flat.list("extra_key"),
            .driving_key = flat.has("driving_key") ? Strings{flat.text("driving_key")} : Strings(),
            .is_historized = flat.flag("historized"),
            .supplies_parent = flat.flag("feeds_parent"),
            .every = flat.interval("every"),
            .time_zone = flat.text("time_zone"),
            .filter = flat.text("filter")};
}

void add_flat_settings(catalog::Options& flat, const Settings& settings) {
    set_if_any(flat, "setting.type0", settings.type0);
    set_if_any(flat, "setting.type1", settings.type1);
    set_if_any(flat, "setting.type3", settings.type3);
    set_if_any(flat, "setting.type6", settings.type6);
    flat.set("setting.on_delete", settings.ignores_deletes ? "ignore" : "close");
    if (settings.open_end) {
        flat.set("setting.open_end", pg::Timestamp{*settings.open_end});
    }
    flat.set("setting.open_start", pg::Timestamp{settings.open_start.value_or(DT_NOBEGIN)});
    set_if_any(flat, "setting.unknown", settings.unknown);
    flat.set("setting.contiguous", settings.is_contiguous);
    flat.set("setting.foreign_keys", settings.has_foreign_keys);
    set_if_any(flat, "setting.label", settings.label);
    flat.set("setting.first_day", settings.first_day);
    flat.set("setting.last_day", settings.last_day);
    flat.set("setting.fiscal_year_start", settings.fiscal_year_start);
    flat.set("setting.measures", settings.measures);
    flat.set("setting.aggregate", settings.is_aggregated);
    flat.set("setting.keep_after", settings.keep_after);
    flat.set("setting.key_style", settings.has_sequence ? "sequence" : "hash");
    flat.set("setting.hash_profile", settings.hash_profile);
    flat.set("setting.extra_key", settings.extra_key);
    set_if_any(flat, "setting.driving_key", settings.driving_key);
    set_if_any(flat, "setting.unhashed_attributes", settings.unhashed);
    flat.set("setting.historized", settings.is_historized);
    flat.set("setting.feeds_parent", settings.supplies_parent);
    flat.set("setting.every", settings.every);
    flat.set("setting.time_zone", settings.time_zone);
    set_if_any(flat, "setting.filter", settings.filter);
}

ModelState state_from_flat(const catalog::Options& flat) {
    ModelState state;
    constexpr StringView columns = ".columns";
    for (const auto& [key, value] : flat.all()) {
        if (key.view().ends_with(columns) && !key.view().starts_with("levels.")) {
            const String role = key.view().substr(0, key.size() - columns.size());
            state.tables[role] = {flat.list(key), flat.list(role + ".identity"), flat.text(role + ".time")};
        }
    }
    state.read_types = flat.list("read_types");
    state.has_default_attributes = flat.flag("default_attributes");
    state.adopted_at = flat_time(flat, "adopted_at");
    state.last_adopted_key = flat_integer(flat, "last_adopted_key");
    for (const String& name : flat.list("hierarchies")) {
        state.hierarchies.push_back({name, flat.list(String("levels.") + name)});
    }
    for (const String& name : flat.list("trees")) {
        const auto depths = pg::from_datum<Vector<int32>>(pg::from_text(INT4ARRAYOID, flat.text("depths")));
        state.tree_depths.emplace(name, depths.at(state.tree_depths.size()));
    }
    state.kept_until = flat_time(flat, "kept_until");
    state.first_load = flat_time(flat, "first_load");
    state.last_date = flat_time(flat, "last_date");
    state.next_run = flat_time(flat, "next_run");
    return state;
}

} // namespace

bool is_stored_flat(const catalog::Object& model) {
    return !model.definition.member("format");
}

Definition from_flat(const catalog::Options& flat) {
    Definition definition;
    definition.stem = flat.text("stem");
    definition.key_names = flat.list("key_columns");
    while (flat.has(input_prefix(definition.inputs.size()) + "source")) {
        definition.inputs.push_back(input_of(flat, input_prefix(definition.inputs.size())));
    }
    definition.references = paired<Reference>(flat.list("references"), flat.list("roles"));
    definition.settings = settings_from_flat(group_of(flat, "setting."));
    definition.column_names = column_names_from_flat(flat);
    definition.state = state_from_flat(group_of(flat, "state."));
    return definition;
}

catalog::Options to_flat(const Definition& definition) {
    catalog::Options flat;
    flat.set("stem", definition.stem);
    flat.set("key_columns", definition.key_names);
    for (std::size_t i = 0; i < definition.inputs.size(); ++i) {
        add_input(flat, input_prefix(i), definition.inputs[i]);
    }
    set_if_any(flat, "references", each(definition.references, &Reference::model));
    set_if_any(flat, "roles", each(definition.references, &Reference::role));
    add_flat_settings(flat, definition.settings);
    add_flat_column_names(flat, definition.column_names);
    return flat;
}

ColumnNames column_names_from_flat(const catalog::Options& flat) {
    return group_of(flat, "column_names.").all();
}

void add_flat_column_names(catalog::Options& flat, const ColumnNames& names) {
    for (const auto& [default_name, name] : names) {
        flat.set(String("column_names.") + default_name, name);
    }
}

} // namespace cdc::model
