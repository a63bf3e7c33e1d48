// Links: each combination of hubs' keys that any of their sources has held.
#include "core/names.hpp"
#include "model/declare/declare.hpp"
#include "model/kind/kinds.hpp"
#include "model/vault/presence.hpp"
#include "model/vault/sources.hpp"
#include "model/vault/vault_timelines.hpp"
#include "model/vault/vault_origin.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

void add_hub(const Declaration& declaration, const String& written, Resolver& resolver, Definition& definition) {
    const ReferenceClause clause = read_reference(written);
    const VaultTable hub(named_model(clause.model, {hub_kind.name}, declaration.owner));
    const String role = role_of(clause, hub.definition);
    const String profile = hub.definition.settings.hash_profile;
    if (!definition.references.empty() && definition.settings.hash_profile != profile) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, "the hubs of a link must have one hash_profile");
    }
    definition.settings.hash_profile = profile;
    add_reference(definition, hub.object, role);
    add_referenced_key(resolver, clause, hub);
    for (const String& name : hub.definition.key_names) {
        definition.key_names.push_back(generated_name("", role + "_" + name, ""));
    }
    // The link's own key and that role's key would have one name.
    if (role == definition.stem) {
        definition.stem = String("link_") + role;
    }
}

// `written` has the roles with commas in between. The result has them in the link's order.
Strings driving_roles(const String& written, const Definition& definition) {
    Strings roles;
    for (const Reference& reference : definition.references) {
        roles.push_back(reference.role);
    }
    Strings named(1);
    bool is_quoted = false;
    for (const char character : written) {
        is_quoted = is_quoted != (character == '"');
        if (character == ',' && !is_quoted) {
            named.emplace_back();
        } else {
            named.back().push_back(character);
        }
    }
    for (String& name : named) {
        pg::attempt([&] { name = pg::parse_identifier(name); }); // what is no name is no role either
        if (!contains(roles, name)) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("driving_key \"{}\" is not a role of the link", name),
                     {.hint = text("Its roles are {}.", join(roles))});
        }
    }
    Strings driving;
    std::ranges::copy_if(roles, std::back_inserter(driving), [&](const String& role) { return contains(named, role); });
    if (driving.size() < named.size()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "driving_key lists a role twice");
    }
    return driving;
}

// Commit times and load dates can't be ranked against each other.
void require_one_dating(const VaultTable& link) {
    const auto is_undated = [](const Input& input) { return input.own_time().empty(); };
    if (!link.definition.settings.driving_key.empty() && link.has_load_dates() &&
        std::ranges::any_of(link.definition.inputs, is_undated)) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION,
                 text("{} has a driving key, so all its sources need a load_date if one has", link.object.display()));
    }
}

void define_link(const Declaration& declaration, Definition& definition) {
    const Request& request = declaration.request;
    Resolver resolver = vault_resolver(declaration);
    for (const String& written : request.arguments.list("hubs")) {
        add_hub(declaration, written, resolver, definition);
    }
    const Strings dependent = resolver.add_key(request.identifiers("dependent_keys"));
    if (definition.references.empty() || definition.references.size() + dependent.size() < 2) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a link needs two hubs, or one and a dependent key");
    }
    definition.settings.extra_key = dependent;
    definition.key_names.insert(definition.key_names.end(), dependent.begin(), dependent.end());
    if (request.arguments.has("driving_key")) {
        definition.settings.driving_key = driving_roles(request.arguments.text("driving_key"), definition);
    }
    require_same_dating(declaration, resolver);
    definition.inputs.push_back(resolver.input());
    keep_added_inputs(declaration, definition);
}

ImpliedInputs inputs_for_hubs(const catalog::Object& model, const Definition& definition) {
    ImpliedInputs implied;
    for_each_hub(VaultTable(model), [&](const Reference& reference, const VaultTable& hub, std::size_t first) {
        for (const Input& input : definition.inputs) {
            implied.emplace_back(reference.model, implied_input(model, input, first, hub.definition.key_names.size()));
        }
    });
    return implied;
}

// The link's hubs have the same input as an implied one.
void keep_links(const catalog::Object& model, Definition& definition) {
    keep_sightings(model, definition);
    for (const Reference& reference : definition.references) {
        const catalog::Object hub = dependency(model, reference.model);
        amend(hub, [&](Definition& theirs) {
            keep_sightings(hub, theirs);
            return false;
        });
    }
}

// With a driving key, a timeline has all the relationships of one row of each of its hubs.
Design* design_link(const catalog::Object& model, const Definition& definition) {
    const VaultTable link(model);
    require_one_dating(link);
    auto* timelines = pg::make<VaultTimelines>(model, definition, link);
    auto* sightings = pg::make<Sightings>(definition, *timelines);
    const VaultKey& key = timelines->key;
    Keying& keying = timelines->keying;
    Layout& layout = sightings->layout;
    std::for_each(keying.columns.begin(), keying.columns.end(), [](KeyColumn& column) { column.may_be_null = true; });
    layout.primary_key = layout.add_housekeeping(definition, key_column_for(definition.stem), BYTEAOID);
    layout.key = {0};
    keying.stored_key = {{layout.columns.front().field, key.key_of(timelines->parts())}};
    keying.values.clear();
    Vector<Cell> ghost{link.ghost_key()};
    for (std::size_t i = 0; i < key.hubs.size(); ++i) {
        const VaultTable& hub = key.hubs[i].key->table;
        const String& role = definition.references[i].role;
        const std::size_t column = layout.add_housekeeping(definition, key_column_for(role), hub.key_type().type);
        const Field& field = layout.columns[column].field;
        keying.values.push_back({field, Sql("coalesce(") + key.hub_key_of(i, timelines->version_parts()) + ", " +
                                            hub.ghost_literal() + ")"});
        ghost.push_back(hub.ghost_key());
        layout.indexes.push_back({column});
        if (contains(definition.settings.driving_key, role)) {
            if (layout.ties.empty()) {
                keying.group.clear();
                keying.stored_key.clear();
                layout.key.clear();
                layout.ties = {0};
            }
            for (const std::size_t part : key.hubs[i].columns) {
                keying.group.push_back(part);
                keying.columns[part].may_be_null = false;
            }
            keying.stored_key.push_back({field, key.hub_key_of(i, timelines->parts())});
            layout.key.push_back(column);
        }
    }
    for (const std::size_t i : key.stored) {
        layout.add(keying.columns[i].stored_field());
        keying.values.push_back(timelines->version_column(i));
    }
    if (!layout.ties.empty() || key.keeps_spellings()) {
        keying.values.insert(keying.values.begin(), timelines->version_hash(layout.columns.front().field));
    }
    if (layout.ties.empty() && key.keeps_spellings()) {
        timelines->take_key_from_values();
    }
    sightings->finish_layout(definition);
    std::copy(ghost.begin(), ghost.end(), layout.ghost.begin());
    return pg::make<PresenceDesign>(definition, *timelines, *sightings);
}

} // namespace

const Kind link_kind{.name = "link",
                     .define = define_link,
                     .design = design_link,
                     .origin = vault_origin,
                     .inputs_for_references = inputs_for_hubs,
                     .keep_rows = keep_links};

} // namespace cdc::model
