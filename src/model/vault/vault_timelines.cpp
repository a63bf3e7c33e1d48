#include "model/vault/vault_timelines.hpp"

#include "model/base/column_uses.hpp"
#include "model/engine/provenance.hpp"
#include "model/vault/vault_origin.hpp"

namespace cdc::model {
namespace {

// A link with a driving key has one timeline for each combination of rows of those hubs.
Vector<Projection*> vault_projections(const catalog::Object& model, const Definition& definition) {
    Columns driving;
    if (!definition.settings.driving_key.empty()) {
        for_each_hub(VaultTable(model), [&](const Reference& reference, const VaultTable& hub, std::size_t first) {
            for (std::size_t i = 0; i < hub.definition.key_names.size(); ++i) {
                if (contains(definition.settings.driving_key, reference.role)) {
                    driving.push_back(first + i);
                }
            }
        });
    }
    return projections_of(model,
                          with_row_keys(model, definition, driving.empty() ? std::nullopt : std::optional(driving)),
                          {{own_time_value, {TIMESTAMPTZOID}}, {record_source_value, {TEXTOID}}});
}

} // namespace

VaultTimelines::VaultTimelines(const catalog::Object& model, const Definition& definition, const VaultTable& keyed_as)
    : VaultTimelines(model, definition, keyed_as, vault_projections(model, definition)) {}

// The inputs must tell keys apart just as the hub does, or two timelines would have one hash.
VaultTimelines::VaultTimelines(const catalog::Object& model, const Definition& definition, const VaultTable& keyed_as,
                               const Vector<Projection*>& projections)
    : InputTimelines(projections, Keying(definition.key_names, projections, sameness_in(keyed_as), {},
                                         types_of_kept_keys(model, definition))),
      key(keyed_as, keyed_as.object.id == model.id ? &keying.columns : nullptr), model_(model) {
    if (keying.columns.size() - (model.id == keyed_as.object.id ? 0 : definition.settings.extra_key.size()) !=
        key.columns.size()) {
        fail_for_new_key(model, keyed_as.object.name);
    }
    keying.is_hashed = !keyed_as.has_sequence();
    keying.needs_a_part = is_automatedv(keyed_as.profile());
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
        KeyColumn& own = keying.columns[i];
        const KeyColumn& theirs = key.columns[i];
        if (own.has_many_spellings || theirs.has_many_spellings ||
            (own.field.type.type == DATEOID && theirs.field.type.type == TIMESTAMPOID)) {
            const String name = own.field.name;
            own = theirs;
            own.field.name = name;
        }
    }
}

Vector<Sql> VaultTimelines::parts() const {
    Vector<Sql> all;
    while (all.size() < key.columns.size()) {
        all.push_back(Keying::part(all.size()));
    }
    return all;
}

Vector<Sql> VaultTimelines::version_parts() const {
    Vector<Sql> all;
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
        all.push_back(keying.columns[i].normal(Keying::raw(i)));
    }
    return all;
}

Sql VaultTimelines::of_first_sighting(const Sql& value) const {
    if (!key.keeps_spellings()) {
        return value;
    }
    const auto as_text = [](std::size_t i) { return as_hashed_text(Keying::raw(i)); };
    return sql("first_value({value}) OVER (PARTITION BY {parts} ORDER BY v.hdr__from, v.hdr__input, {texts})",
               {{"value", value}, {"parts", join(version_parts())}, {"texts", join_each(key.stored, as_text)}});
}

Computed VaultTimelines::version_column(std::size_t column) const {
    const KeyColumn& own = keying.columns[column];
    const Sql value = key.spelled(column, version_parts(), Keying::raw(column));
    return {own.stored_field(), own.has_many_spellings ? of_first_sighting(value) : value};
}

Computed VaultTimelines::version_hash(const Field& field) const {
    Vector<Sql> spellings;
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
        spellings.push_back(keying.columns[i].spelling(Keying::raw(i)));
    }
    return {field, of_first_sighting(key.key_of(spellings))};
}

void VaultTimelines::take_key_from_values() {
    provisional_key_ = keying.stored_key;
    keying.is_hashed = true;
}

bool VaultTimelines::may_displace() const {
    return keying.group.size() < keying.columns.size() && !key.table.has_load_dates() &&
           (inputs.size() > 1 || !keying.covers_row_key(*inputs.front()));
}

// Before the types' own equality counted, a key of such a type could have several rows.
Strings VaultTimelines::basis() const {
    Strings terms;
    for (const KeyColumn& column : keying.columns) {
        if (const Oid type = column.field.type.type;
            column.has_many_spellings || type == TIMESTAMPOID || type >= FirstNormalObjectId) {
            terms.push_back(text("a key of type {}", column.field.type.declaration().text()));
        }
    }
    if (may_displace()) {
        terms.emplace_back("holders");
    }
    return terms;
}

void VaultTimelines::index_sources() const {
    if (key.table.object.id == model_.id) {
        key.index();
    }
    InputTimelines::index_sources();
}

HeldKeys VaultTimelines::held_keys(const Sql& /*stored_keys*/) const {
    return business_keys_in(model_);
}

// A query for changed keys has one spelling of each in `k`. One for all keys has only the versions to go by.
std::optional<Sql> VaultTimelines::query(const Extent& extent, const Sql& stored_keys, OnError on_error) {
    for (std::size_t i = 0; i < provisional_key_.size(); ++i) {
        keying.stored_key[i] = extent.is_everything() ? keying.values[i] : provisional_key_[i];
    }
    return InputTimelines::query(extent, stored_keys, on_error);
}

void VaultTimelines::complete(Timeline& timeline) const {
    InputTimelines::complete(timeline);
    if (!provisional_key_.empty() && !timeline.spans.empty()) {
        timeline.key = timeline.spans.front().values.first(timeline.key.size());
    }
}

} // namespace cdc::model
