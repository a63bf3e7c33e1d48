// Dimensions: a source's rows, with what they look up, as versions by commit time or by business time.
#include "model/dimension/adoption.hpp"
#include "model/dimension/business_time.hpp"
#include "model/dimension/dimension_timelines.hpp"
#include "model/dimension/label.hpp"
#include "model/dimension/versions.hpp"
#include "model/kind/kinds.hpp"
#include "model/declare/resolver.hpp"
#include "pg/error.hpp"
#include "model/dimension/watermarks.hpp"
#include "model/dimension/stand_ins.hpp"

namespace cdc::model {
namespace {

struct ScdArgument {
    const char* name;
    Scd scd;
    Strings Settings::*attributes;
};

constexpr std::array<ScdArgument, 4> scd_arguments{{{"type0", Scd::type0, &Settings::type0},
                                                    {"type1", Scd::type1, &Settings::type1},
                                                    {"type3", Scd::type3, &Settings::type3},
                                                    {"type6", Scd::type6, &Settings::type6}}};

constexpr const char* effective_time = own_time_value;
constexpr const char* is_delete = "hdr__is_delete";

void define_scd_types(const Declaration& declaration, Definition& definition) {
    const Strings attributes = definition.inputs.front().attribute_names();
    Strings listed;
    for (const auto& [argument, scd, setting] : scd_arguments) {
        Strings names = declaration.request.identifiers(argument);
        for (String& name : names) {
            if (declaration.adopted != InvalidOid) {
                name = matching_column(pg::columns_of(declaration.adopted), name).value_or(name);
            }
            if (!contains(attributes, name)) {
                pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} lists \"{}\", which is not an attribute", argument, name),
                         {.hint = text("The attributes are {}.", join(attributes))});
            }
            if (contains(listed, name)) {
                pg::fail(ERRCODE_DUPLICATE_COLUMN, text("attribute \"{}\" is given a type twice", name));
            }
            listed.push_back(name);
        }
        definition.settings.*setting = names;
    }
}

void define_dimension(const Declaration& declaration, Definition& definition) {
    const Request& request = declaration.request;
    request.require_time_zone(); // even if no time needs it
    Resolver resolver(declaration);
    definition.key_names = resolver.add_business_key();
    const Vector<pg::Column> adopted =
        declaration.adopted == InvalidOid ? Vector<pg::Column>() : pg::columns_of(declaration.adopted);
    resolver.add_attributes_or_default(
        definition, [&](const String& name) { return adopted.empty() || matching_column(adopted, name); });
    const LabelChoice label(declaration, definition, resolver);
    if (request.arguments.has("delete_when")) {
        resolver.add_condition(is_delete, request.arguments.text("delete_when"));
    }
    if (request.arguments.has("effective_time")) {
        resolver.add_time(effective_time, request.arguments.text("effective_time"));
        for (std::size_t i = 0; i < resolver.source().row_key.size(); ++i) {
            resolver.add_value(row_key_name(i), Sql(Identifier{resolver.source().row_key[i]}).text());
        }
    }
    definition.inputs.push_back(resolver.input());
    definition.settings.ignores_deletes = request.choice("on_delete", {"close", "ignore"}) == "ignore";
    define_open_period(request, definition);
    define_unknown(request, definition);
    if (declaration.adopted != InvalidOid) {
        use_adopted_names(declaration.adopted, definition);
    }
    define_scd_types(declaration, definition);
    label.define(definition);
    if (declaration.adopted != InvalidOid && declaration.earlier == nullptr) {
        adopt(declaration.adopted, definition);
    }
}

Vector<Attribute> attributes_of(const Definition& definition, const Projection& input) {
    Vector<Attribute> attributes;
    for (const Field& field : input.fields()) {
        if (!is_reserved(field.name)) {
            attributes.push_back(
                {.field = field, .unknown_until = input.unknown_until(&field - input.fields().data())});
        }
    }
    for (const auto& [argument, scd, setting] : scd_arguments) {
        const Strings& names = definition.settings.*setting;
        for (Attribute& attribute : attributes) {
            attribute.scd = contains(names, attribute.field.name) ? scd : attribute.scd;
        }
    }
    return attributes;
}

class Dimension final : public Design, public Versions {
public:
    Dimension(const catalog::Object& model, const Definition& definition, InputTimelines& timelines)
        : Versions(model, definition, timelines.stored_key(), attributes_of(definition, *timelines.inputs.front())),
          model_(model), source_(timelines.inputs.front()->source()),
          ignores_deletes_(definition.settings.ignores_deletes) {
        const Input& input = definition.inputs.front();
        stages.push_back({&timelines, {this}});
        sources = &timelines;
        if (input.find_value(is_delete) != nullptr) {
            is_delete_ = timelines.place_of(is_delete);
        }
        if (input.find_value(effective_time) != nullptr) {
            Fields fields = timelines.fields();
            const std::size_t row_key = timelines.place_of(row_key_name(0));
            fields.erase(fields.begin() + static_cast<std::ptrdiff_t>(row_key + source_.row_key.size()), fields.end());
            traced_value = timelines.place_of(effective_time);
            const auto first_of_row_key = fields.begin() + static_cast<std::ptrdiff_t>(row_key);
            business_time_.emplace(BusinessTime{timelines.place_of(effective_time),
                                                is_delete_,
                                                row_key,
                                                KeyType({first_of_row_key, fields.end()}),
                                                {fields.begin(), first_of_row_key},
                                                includes(input.key, source_.key),
                                                ignores_deletes_,
                                                open_start_of(definition)});
            timelines.placing_values = {effective_time};
            timelines.starts_before_change = true;
            timelines.abridges_to_changed_rows = !business_time_->is_one_row;
            timelines.reads_rows_in_full = ignores_deletes_;
            stages.front().tables.push_back(pg::make<Watermarks>(model, layout, key_events_));
            uses_commit_time = false;
            layout.reads_all_rows = true;
        }
        timelines.reads_all_history = business_time_ || layout.is_adopted || !definition.settings.type3.empty();
    }

    Vector<View> views() const override { return {current_view(pg::name_of(table_of(model_)))}; }

    void open(const Extent& extent) override {
        forgets_keys_ = sources->forgets_keys(*sources->inputs.front(), extent) &&
                        sources->keying.covers_row_key(*sources->inputs.front());
        has_lost_events_ = business_time_ && business_time_->needs_history() &&
                           (source_.has_expired() || source_.forgotten_through() != no_lsn);
    }

    Strings basis() const override { return business_time_ ? Strings{"watermarks"} : Strings(); }

    // Under business time, the new events say which versions they concern.
    RowsNeeded needed(const Timeline& timeline) override {
        if (!business_time_) {
            return Versions::needed(timeline);
        }
        std::optional<Events> events = timeline.is_abridged ? business_time_->new_events(timeline) : std::nullopt;
        key_events_ = events ? pg::make<KeyEvents>(KeyEvents{std::move(*events)}) : nullptr;
        return {events ? key_events_->events.changed_from : (timeline.is_abridged ? DT_NOEND : DT_NOBEGIN)};
    }

    // The watermarks say whether the new events are the last.
    bool can_continue(const Timeline& timeline, const Rows& stored) override {
        if (!business_time_) {
            return Versions::can_continue(timeline, stored);
        }
        if (key_events_ == nullptr) {
            return false;
        }
        const Events& events = key_events_->events;
        key_events_->stored_until = last_boundary(stored);
        key_events_->can_replace_last = !events.states.empty() && events.states.front().from == events.changed_from &&
                                        can_replace_last_state(events.states.front(), stored);
        return can_number_after(stored);
    }

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override {
        // Adopted rows go with a forgotten key too.
        const bool is_forgotten = forgets_keys_ && timeline.since == DT_NOBEGIN && timeline.spans.empty();
        if (!business_time_) {
            return is_forgotten ? Rows() : versions(counted(states_by_commit(timeline, skips)), timeline.since, stored);
        }
        if (!timeline.is_abridged) {
            const bool lacks_events = has_lost_events_ && timeline.since != DT_NOBEGIN;
            const Vector<State> known = lacks_events ? states_behind(stored) : Vector<State>();
            key_events_ = pg::make<KeyEvents>(KeyEvents{business_time_->events(timeline, known, skips)});
        }
        const Events& events = key_events_->events;
        if (events.changed_from == DT_NOEND) {
            return stored;
        }
        Rows wanted = is_forgotten ? Rows() : versions(counted(events.states), events.changed_from, stored);
        key_events_->wanted_until = last_boundary(wanted);
        return wanted;
    }

private:
    Vector<State> counted(Vector<State> states) const {
        const auto is_ignored = [&](const State& state) { return ignores_deletes_ && state.values.empty(); };
        states.erase(std::remove_if(states.begin(), states.end(), is_ignored), states.end());
        return states;
    }

    Vector<State> states_by_commit(Timeline& timeline, Vector<Skip>& skips) const {
        const auto is_deleted = [&](const Span& span) {
            return is_delete_ && span.error == nullptr && is_true(span.values[*is_delete_]);
        };
        timeline.spans.erase(std::remove_if(timeline.spans.begin(), timeline.spans.end(), is_deleted),
                             timeline.spans.end());
        return states_of(timeline, skips);
    }

    const catalog::Object& model_;
    const Origin& source_;
    bool ignores_deletes_;
    bool has_lost_events_ = false;
    bool forgets_keys_ = false;
    std::optional<std::size_t> is_delete_;
    std::optional<BusinessTime> business_time_;
    KeyEvents* key_events_ = nullptr; // lasts as long as the timeline
};

// An effective time of -infinity becomes open_start.
const Definition& with_finite_times(const Definition& definition) {
    if (!definition.settings.open_start) {
        return definition;
    }
    Definition& finite = *pg::make<Definition>(definition);
    for (Mapping& value : finite.inputs.front().values) {
        if (value.name == effective_time) {
            value.expression =
                sql("CASE WHEN ({time}) = '-infinity' THEN {start} ELSE ({time}) END",
                    {{"time", Sql::trusted(value.expression)}, {"start", time_literal(open_start_of(definition))}})
                    .text();
        }
    }
    return finite;
}

Design* design_dimension(const catalog::Object& model, const Definition& definition) {
    WantedTypes wanted{{effective_time, {TIMESTAMPTZOID}}};
    if (definition.state.adopted_at) {
        for (const pg::Column& column : pg::columns_of(table_of(model))) {
            wanted.emplace(column.name, column.type.base());
        }
    }
    const Vector<Projection*> inputs =
        projections_of(model, with_finite_times(with_row_keys(model, definition)), wanted);
    auto* timelines = pg::make<DimensionTimelines>(model, definition, inputs, wanted);
    return pg::make<Dimension>(model, definition, *timelines);
}

} // namespace

const Kind dimension_kind{.name = "dimension",
                          .define = define_dimension,
                          .design = design_dimension,
                          .adopts_tables = true,
                          .is_dimension = true};

} // namespace cdc::model
