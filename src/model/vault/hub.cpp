// Hubs: each business key that any of their sources has held.
#include "model/kind/kinds.hpp"
#include "model/vault/presence.hpp"
#include "model/vault/sources.hpp"
#include "model/vault/vault_timelines.hpp"
#include "model/vault/vault_origin.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

void define_hub(const Declaration& declaration, Definition& definition) {
    const String style = declaration.request.choice("key_style", {"hash", "sequence"});
    const String profile = declaration.request.choice("hash_profile", hash_profile_names());
    if (style == "sequence" && profile != "native") {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a hub with a sequence takes no hash_profile");
    }
    if (const Definition* earlier = declaration.earlier;
        earlier != nullptr && declaration.repeated() == nullptr &&
        (earlier->settings.has_sequence != (style == "sequence") || earlier->settings.hash_profile != profile)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, "cannot change the key_style or hash_profile of a hub",
                 {.detail = "Its keys may be stored anywhere.", .hint = "Declare a hub of another name."});
    }
    definition.settings.has_sequence = style == "sequence";
    definition.settings.hash_profile = profile;
    if (declaration.repeated() == nullptr) {
        definition.state.unconverted_sources.clear();
    }
    Resolver resolver = vault_resolver(declaration);
    definition.key_names = resolver.add_business_key();
    require_same_dating(declaration, resolver);
    definition.inputs.push_back(resolver.input());
    keep_added_inputs(declaration, definition);
}

// A row that is older than the retained history has one key for all sources, and can't be split between them.
void require_one_conversion(const catalog::Object& model, const Definition& definition) {
    for (const Input& input : definition.inputs) {
        if (contains(definition.state.unconverted_sources, input.source())) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("the key of {} has been converted in some of its sources, but not in \"{}\"", model.display(),
                          input.source()),
                     {.detail = "They share its rows that are older than the retained history.",
                      .hint = "Convert the key there in the same way. To give all those rows the keys of the hub's "
                              "first source instead, declare the hub again with replace => true."});
        }
    }
}

Design* design_hub(const catalog::Object& model, const Definition& definition) {
    require_one_conversion(model, definition);
    const VaultTable hub(model);
    auto* timelines = pg::make<VaultTimelines>(model, definition, hub);
    auto* sightings = pg::make<Sightings>(definition, *timelines);
    Layout& layout = sightings->layout;
    layout.primary_key = layout.add_housekeeping(definition, key_column_for(definition.stem), hub.key_type().type,
                                                 hub.has_sequence() ? Filling::row_number : Filling::rules);
    Columns business_key;
    Keying& keying = timelines->keying;
    for (std::size_t i = 0; i < keying.columns.size(); ++i) {
        business_key.push_back(layout.add(keying.columns[i].stored_field()));
        keying.values[i] = timelines->version_column(i);
        keying.stored_key[i].value = timelines->key.spelled(i, timelines->parts(), Keying::part(i));
    }
    layout.key = hub.has_sequence() ? business_key : Columns{0};
    if (!hub.has_sequence()) {
        keying.stored_key = {{layout.columns.front().field, timelines->key.key_of(timelines->parts())}};
        layout.indexes.push_back(business_key);
    }
    if (timelines->key.keeps_spellings()) {
        if (!hub.has_sequence()) {
            keying.values.insert(keying.values.begin(), timelines->version_hash(layout.columns.front().field));
        }
        timelines->take_key_from_values();
    }
    sightings->finish_layout(definition);
    layout.ghost.front() = hub.ghost_key();
    return pg::make<PresenceDesign>(definition, *timelines, *sightings);
}

} // namespace

const Kind hub_kind{
    .name = "hub", .define = define_hub, .design = design_hub, .origin = vault_origin, .keep_rows = keep_sightings};

} // namespace cdc::model
