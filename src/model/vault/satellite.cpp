// Satellites: a row for each change of a parent's attributes.
#include "model/base/column_uses.hpp"
#include "model/declare/declare.hpp"
#include "model/base/kept_versions.hpp"
#include "model/kind/kinds.hpp"
#include "model/vault/loads.hpp"
#include "model/vault/rehash.hpp"
#include "model/vault/sources.hpp"
#include "model/vault/vault_timelines.hpp"
#include "model/vault/vault_origin.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// The input of a parent that has this source. One that a link or satellite has brought counts only if there is no
// other.
const Input& input_from(const VaultTable& parent, const Origin& source) {
    const Input* found = nullptr;
    for (const Input& input : parent.definition.inputs) {
        if (input.source() != source.object.name || (found != nullptr && found->via.empty() && !input.via.empty())) {
            continue;
        }
        if (found != nullptr && found->key != input.key) {
            pg::fail(ERRCODE_AMBIGUOUS_COLUMN,
                     text("{} feeds {} in more than one way", source.name.display(), parent.object.display()),
                     {.hint = text("Name the columns: parent => '{}(...)'.", parent.object.name)});
        }
        found = found == nullptr ? &input : found;
    }
    if (found == nullptr) {
        pg::fail(ERRCODE_INVALID_FOREIGN_KEY,
                 text("{} does not feed {}", source.name.display(), parent.object.display()),
                 {.hint = text("Name the columns that hold its key: parent => '{}(...)'.", parent.object.name)});
    }
    return *found;
}

// An entry names an attribute, or is one more.
Strings add_unhashed(Resolver& resolver, const Strings& written) {
    Vector<Mapping>& values = resolver.input().values;
    Strings names;
    for (const String& each : written) {
        String name;
        pg::attempt([&] { name = pg::parse_identifier(each); });
        if (!contains(resolver.input().attribute_names(), name)) {
            resolver.add_attribute(each);
            name = values.back().name;
            const Mapping* first = resolver.input().find_value(name);
            if (first != &values.back() && first->expression == values.back().expression) {
                values.pop_back();
            }
        }
        if (contains(names, name)) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("unhashed_attributes lists \"{}\" twice", name));
        }
        names.push_back(name);
    }
    std::sort(names.begin(), names.end());
    return names;
}

// The attributes come first among the input's values, and the source's key follows the load date.
void add_values(const Declaration& declaration, Resolver& resolver, Definition& definition, std::size_t parent_size) {
    const Input housekeeping = resolver.input();
    const Origin& source = resolver.source();
    for (std::size_t i = 0; !housekeeping.own_time().empty() && i < source.row_key.size(); ++i) {
        resolver.add_value(row_key_name(i), Sql(Identifier{source.row_key[i]}).text());
    }
    const auto is_default = [&](const String& name) {
        return !contains(source.key, name) && values_reading(housekeeping, 0, {name}).empty();
    };
    resolver.add_attributes_or_default(definition, is_default, parent_size);
    definition.settings.unhashed = add_unhashed(resolver, declaration.request.arguments.list("unhashed_attributes"));
    Vector<Mapping>& values = resolver.input().values;
    std::rotate(values.begin(), std::ranges::find_if(values, &Mapping::is_attribute), values.end());
}

void define_satellite(const Declaration& declaration, Definition& definition) {
    const Request& request = declaration.request;
    Resolver resolver = vault_resolver(declaration);
    const ReferenceClause clause = read_reference(request.required("parent"));
    const VaultTable parent(named_model(clause.model, {hub_kind.name, link_kind.name}, declaration.owner));
    bool supplies_parent = true;
    if (clause.columns.empty()) {
        const Input& input = input_from(parent, resolver.source());
        resolver.add_key(input.key);
        if (!input.filter.empty() && input.via != object_name(declaration.table)) {
            resolver.add_filter(input.filter);
        }
        if (!request.arguments.has("load_date") && !input.own_time().empty() &&
            input.via != object_name(declaration.table)) {
            resolver.add_value(own_time_value, input.own_time());
        }
        supplies_parent = !input.via.empty() || input.own_time() != resolver.input().own_time();
    } else {
        add_referenced_key(resolver, clause, parent);
    }
    add_reference(definition, parent.object, role_of(clause, parent.definition));
    const Strings subkey = resolver.add_key(request.identifiers("multi_active_key"));
    definition.key_names = parent.definition.key_names;
    definition.key_names.insert(definition.key_names.end(), subkey.begin(), subkey.end());
    add_values(declaration, resolver, definition, parent.definition.key_names.size());
    require_same_dating(declaration, resolver);
    definition.inputs.push_back(resolver.input());
    definition.settings.extra_key = subkey;
    definition.settings.supplies_parent = supplies_parent;
    definition.settings.is_historized = request.required_flag("historized");
}

ImpliedInputs input_for_parent(const catalog::Object& model, const Definition& definition) {
    if (!definition.settings.supplies_parent) {
        return {};
    }
    const Input& input = definition.inputs.front();
    return {{definition.references.front().model,
             implied_input(model, input, 0, input.key.size() - definition.settings.extra_key.size())}};
}

Fields attribute_fields(const InputTimelines& timelines) {
    const Fields& all = timelines.inputs.front()->fields();
    Fields attributes;
    std::copy_if(all.begin(), all.end(), std::back_inserter(attributes),
                 [](const Field& field) { return !is_reserved(field.name); });
    return attributes;
}

class Satellite final : public Design, public Rules {
public:
    Satellite(VaultTable table, const VaultTable& parent, const Definition& definition, VaultTimelines& timelines)
        : kept_versions_(definition), table_(std::move(table)), attributes_(attribute_fields(timelines)),
          profile_(parent.profile()), is_historized_(definition.settings.is_historized) {
        stages.push_back({&timelines, {this}});
        sources = &timelines;
        layout.comment = text("A satellite of {} that pg_cdc keeps from the history of {}", parent.object.name,
                              definition.inputs.front().source());
        layout.key = {layout.add_housekeeping(definition, key_column_for(definition.references.front().role),
                                              parent.key_type().type)};
        layout.columns.front().is_required = true;
        key_by_parent(timelines);
        record_sources_.emplace(timelines);
        load_date_ = add_load_columns(layout, definition);
        for (LayoutColumn& column : std::span(layout.columns.data(), load_date_ + 1)) {
            column.is_journaled = true;
        }
        hashdiff_ = layout.add_housekeeping(definition, "hashdiff", BYTEAOID);
        is_deleted_ = layout.add_housekeeping(definition, "is_deleted", BOOLOID);
        for (const Field& attribute : attributes_) {
            if (contains(definition.settings.unhashed, attribute.name)) {
                unhashed_.push_back(layout.columns.size() - first_attribute());
            }
            layout.add(attribute);
        }
        for (const String& name : hashed_attributes(definition, profile_)) {
            const std::size_t place = timelines.place_of(name);
            hashed_.emplace_back(first_attribute() + place, TextCast(attributes_[place].type.type));
        }
        layout.time = is_historized_ ? std::optional(load_date_) : std::nullopt;
        layout.only_grows = is_historized_;
        layout.fill_factor = is_historized_ ? 100 : 85;
        add_ghost(layout, load_date_);
        layout.ghost.front() = parent.ghost_key();
        layout.ghost[hashdiff_] = zero_hash(profile_);
        layout.ghost[is_deleted_] = bool_cell(false);
        if (table_.has_load_dates()) {
            auto* loads = pg::make<Loads>(table_.object, definition, timelines, layout, unhashed_);
            stages.front().tables.insert(stages.front().tables.begin(), loads);
            traced_value = timelines.place_of(own_time_value);
            loads_ = loads;
        }
    }

    Vector<View> views() const override { return table_.views(layout.present_names()); }

    // An enum's label may have been renamed, and version 0.1.0 ordered the attributes by their upper-case names.
    Strings basis() const override {
        Strings terms;
        const auto is_users = [](const Field& field) { return field.type.type >= FirstNormalObjectId; };
        if (std::any_of(attributes_.begin(), attributes_.end(), is_users)) {
            terms.emplace_back("attributes of user-defined types");
        }
        Strings names = hashed_names();
        for (String& name : names) {
            std::transform(name.begin(), name.end(), name.begin(), pg_ascii_toupper);
        }
        if (is_automatedv(profile_) && !std::is_sorted(names.begin(), names.end())) {
            terms.emplace_back("attributes in lower-case order");
        }
        return terms;
    }

    bool rehash() const override {
        rehash_attributes(table_);
        return false;
    }

    // What came from the forgotten row becomes a time of absence.
    Rows without(const Erasure& erasure, const Rows& stored) override {
        if (erasure.is_partial) {
            return without_values(erasure, stored);
        }
        if (loads_ != nullptr) {
            return stored.empty() ? stored : rows_of_loads(stored.back().first(layout.key.size()), DT_NOBEGIN, stored);
        }
        Rows kept;
        for (auto row = stored.begin(); row != stored.end() && !erasure.takes_all(); ++row) {
            const TimestampTz from = time_of((*row)[load_date_]);
            const TimestampTz to = std::next(row) == stored.end() ? DT_NOEND : time_of((*std::next(row))[load_date_]);
            const bool is_gone = is_true((*row)[is_deleted_]) || erasure.takes(from, to);
            if (!is_gone || (!is_historized_ && is_true((*row)[is_deleted_]))) {
                kept.push_back(*row);
            } else if (!kept.empty() && !is_true(kept.back()[is_deleted_])) {
                kept.push_back(row_of(row->first(layout.key.size()), {from, {}}, false, record_sources_->of(0, {})));
            }
        }
        return kept;
    }

    RowsNeeded needed(const Timeline& timeline) override {
        return loads_ != nullptr ? RowsNeeded{loads_->needed_from(timeline)} : Rules::needed(timeline);
    }

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override {
        // A multi-active key keeps the spelling that it has.
        const Cells key = stored.empty() ? timeline.key : stored.back().first(timeline.key.size());
        if (loads_ != nullptr) {
            return rows_of_loads(key, timeline.since, stored);
        }
        Rows wanted;
        for (const Cells row : stored) {
            // Without the row before it, a delete at the very start of the retained history can't be found again.
            const bool is_lone_delete = !is_historized_ && is_true(row[is_deleted_]);
            if (const TimestampTz loaded = time_of(row[load_date_]);
                loaded < timeline.since || (loaded == timeline.since && is_lone_delete)) {
                wanted.push_back(row);
            }
        }
        for (const State& state : states_of(timeline, skips)) {
            const bool was_present = !wanted.empty() && !is_true(wanted.back()[is_deleted_]);
            const bool is_present = state.values.data() != nullptr;
            if (was_present != is_present || (is_present && kept_versions_.starts_version(state, stored, load_date_)) ||
                (is_present && !has_values(wanted.back(), state.values))) {
                wanted.push_back(row_of(key, state, is_present, record_sources_->of(0, state.values)));
            }
        }
        if (!is_historized_ && !wanted.empty()) {
            wanted.erase(wanted.begin(), std::prev(wanted.end()));
        }
        return wanted;
    }

private:
    // The columns after the parent's are the multi-active key.
    void key_by_parent(VaultTimelines& timelines) {
        Keying& keying = timelines.keying;
        const std::size_t parent_size = timelines.key.columns.size();
        for (std::size_t i = 0; i < parent_size; ++i) {
            keying.columns[i].may_be_null = timelines.key.table.is_link();
        }
        keying.values.clear();
        keying.stored_key = {{layout.columns.front().field, timelines.key.key_of(timelines.parts())}};
        for (std::size_t i = parent_size; i < keying.columns.size(); ++i) {
            keying.columns[i] =
                key_column(keying.columns[i].field.name, {keying.columns[i].stored_type}, Sameness::equal);
            keying.stored_key.push_back({keying.columns[i].field, Keying::part(i)});
            layout.key.push_back(layout.add(keying.columns[i].field));
        }
    }

    std::size_t first_attribute() const { return is_deleted_ + 1; }

    bool has_values(Cells row, Cells values) const {
        return std::ranges::all_of(hashed_, [&](const auto& each) {
            return layout.columns[each.first].field.same(row[each.first], values[each.first - first_attribute()]);
        });
    }

    // A load that only its table knows of made the stored row of its date, or else repeated the row before.
    Cells values_of(const Load& load, const Rows& stored) const {
        if (!load.values.empty()) {
            return load.values;
        }
        const auto later = std::partition_point(stored.begin(), stored.end(),
                                                [&](Cells row) { return time_of(row[load_date_]) <= load.date; });
        if (later == stored.begin()) {
            return {};
        }
        const Cells row = layout.copy(*std::prev(later));
        for (std::size_t i = 0; time_of(row[load_date_]) != load.date && i < unhashed_.size(); ++i) {
            row[first_attribute() + unhashed_[i]] = load.carried[i];
        }
        return row.subspan(first_attribute());
    }

    Rows rows_of_loads(Cells key, TimestampTz since, const Rows& stored) {
        Rows wanted;
        std::ranges::copy_if(stored, std::back_inserter(wanted),
                             [&](Cells row) { return time_of(row[load_date_]) < since; });
        for (const Load& load : loads_->of_key()) {
            const Cells values = load.date < since ? Cells() : values_of(load, stored);
            if (values.data() != nullptr && (wanted.empty() || !has_values(wanted.back(), values))) {
                wanted.push_back(row_of(key, {load.date, values}, true, load.record_source));
            }
        }
        return wanted;
    }

    Strings hashed_names() const {
        Strings names;
        for (const auto& [column, cast] : hashed_) {
            names.push_back(layout.name(column));
        }
        return names;
    }

    Cells row_of(Cells key, const State& state, bool is_present, Cell record_source) {
        const Cells row = layout.new_row();
        std::copy(key.begin(), key.end(), row.begin());
        std::copy_n(state.values.begin(), is_present ? attributes_.size() : 0, row.subspan(first_attribute()).begin());
        row[load_date_] = int64_cell(state.from);
        row[load_date_ + 1] = record_source;
        row[is_deleted_] = bool_cell(!is_present);
        row[hashdiff_] = is_present ? hashdiff_of(row) : zero_hash(profile_);
        return row;
    }

    Cell hashdiff_of(Cells row) {
        const Cells texts = make_cells(hashed_.size());
        for (std::size_t i = 0; i < texts.size(); ++i) {
            texts[i] = hashed_[i].second(row[hashed_[i].first]);
        }
        return hashdiff(texts, profile_);
    }

    Rows without_values(const Erasure& erasure, const Rows& stored) {
        Rows rows;
        std::ranges::transform(stored, std::back_inserter(rows), [&](Cells row) { return layout.copy(row); });
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const Cells row = rows[i];
            const TimestampTz to = i + 1 == rows.size() ? DT_NOEND : time_of(rows[i + 1][load_date_]);
            const TimestampTz from = time_of(row[load_date_]);
            // Another source row may have had the same hashed values, but the others are those of the first.
            const bool takes_all = erasure.takes(from, to);
            if (is_true(row[is_deleted_]) || !(takes_all || erasure.takes(from, from + 1))) {
                continue;
            }
            for (std::size_t place = 0; place < attributes_.size(); ++place) {
                row[first_attribute() + place].isnull |=
                    (takes_all || contains(unhashed_, place)) && contains(erasure.values, attributes_[place].name);
            }
            row[load_date_ + 1] = record_sources_->after(erasure.values, row[load_date_ + 1]);
            row[hashdiff_] = hashdiff_of(row);
        }
        return rows;
    }

    KeptVersions kept_versions_;
    VaultTable table_;
    Fields attributes_;
    HashProfile profile_;
    bool is_historized_;
    std::optional<RecordSources> record_sources_;
    const Loads* loads_ = nullptr;                    // if the input has a load_date
    Columns unhashed_;                                // places among the attributes
    Vector<std::pair<std::size_t, TextCast>> hashed_; // the attributes' columns, in the order of the hash
    std::size_t load_date_ = 0;
    std::size_t hashdiff_ = 0;
    std::size_t is_deleted_ = 0;
};

Design* design_satellite(const catalog::Object& model, const Definition& definition) {
    VaultTable satellite(model);
    const VaultTable parent = satellite.referenced(0);
    auto* timelines = pg::make<VaultTimelines>(model, definition, parent);
    return pg::make<Satellite>(std::move(satellite), parent, definition, *timelines);
}

} // namespace

const Kind satellite_kind{.name = "satellite",
                          .define = define_satellite,
                          .design = design_satellite,
                          .origin = vault_origin,
                          .inputs_for_references = input_for_parent};

} // namespace cdc::model
