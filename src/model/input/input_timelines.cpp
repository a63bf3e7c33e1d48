#include "model/input/input_timelines.hpp"

#include "catalog/cursor.hpp"
#include "pg/memory.hpp"

namespace cdc::model {
namespace {

// Drops the last span if the first span covers its whole period. The span that ends last is kept in front.
void drop_if_hidden(Vector<Span>& spans) {
    const auto hides = [](const Span& a, const Span& b) {
        return a.error == nullptr && b.error == nullptr && a.to >= b.to &&
               std::pair(a.from, a.input) <= std::pair(b.from, b.input);
    };
    if (spans.size() > 1 && (hides(spans.back(), spans.front()) || spans.back().to > spans.front().to)) {
        std::swap(spans.front(), spans.back());
    }
    if (spans.size() > 1 && hides(spans.front(), spans.back())) {
        spans.pop_back();
    }
}

} // namespace

Vector<Projection*> projections_of(const catalog::Object& model, const Definition& definition,
                                   const WantedTypes& wanted) {
    const auto& object = *pg::make<catalog::Object>(model);
    const auto& stored = *pg::make<Definition>(Definition::of(model));
    Vector<Projection*> projections;
    TreeMap<String, Vector<const Projection*>> by_source;
    for (const Input& input : definition.inputs) {
        Vector<const Projection*>& others = by_source[input.source()];
        const auto covers = [&](const Projection* other) { return other->input().covers(input); };
        if (std::none_of(others.begin(), others.end(), covers)) {
            others.push_back(projections.emplace_back(pg::make<Projection>(object, stored, input, wanted)));
        }
    }
    return projections;
}

Fields InputTimelines::fields() const {
    Fields all;
    for (const Computed& value : keying.values) {
        all.push_back(value.field);
    }
    all.insert(all.end(), inputs.front()->fields().begin(), inputs.front()->fields().end());
    return all;
}

std::size_t InputTimelines::place_of(StringView value_name) const {
    const Strings names = names_of(inputs.front()->fields());
    return keying.values.size() + (std::find(names.begin(), names.end(), value_name) - names.begin());
}

Fields InputTimelines::stored_key() const {
    Fields key;
    for (const Computed& part : keying.stored_key) {
        key.push_back(part.field);
    }
    return key;
}

String InputTimelines::display_key(const Timeline& timeline) const {
    return timeline.business_key.empty() ? TimelineSource::display_key(timeline)
                                         : display(group_fields_, timeline.business_key);
}

Vector<const Origin*> InputTimelines::origins() const {
    Vector<const Origin*> all;
    for (const Projection* input : inputs) {
        all.push_back(&input->source());
        for (const Lookup& lookup : input->lookups()) {
            all.push_back(&lookup.origin());
        }
    }
    return all;
}

// A lookup's first load counts as always having been there, and a source that began later had no rows until then.
// The rows that a model keeps for their values give way to forgetting.
TimestampTz InputTimelines::start_of(const Extent& extent) const {
    TimestampTz first = DT_NOEND;
    for (const Projection* input : inputs) {
        first = std::min(first, input->source().history_from());
    }
    for (const Origin* origin : origins()) {
        first = origin->has_expired() ? std::max(first, origin->history_from()) : first;
    }
    for (const Projection* input : inputs) {
        first = std::max({first, input->computable_from(), extent.forgets_in == 0 ? input->kept_until() : first});
    }
    return first;
}

TimestampTz InputTimelines::history_from() const {
    return start_of({});
}

TimestampTz InputTimelines::unknown_until() const {
    TimestampTz until = DT_NOBEGIN;
    for (const Projection* input : inputs) {
        until = std::max(until, input->unknown_until());
    }
    return until;
}

Lsn InputTimelines::forgotten_through() const {
    Lsn through = no_lsn;
    for (const Projection* input : inputs) {
        through = std::max(through, input->source().forgotten_through());
    }
    return through;
}

// A key that only one source row can have is known from that row's first version on. Any other may have had a part in
// a forgotten row until the last partition went, and stays as that left it until a retained row holds it.
bool InputTimelines::pass_over_forgotten(Timeline& timeline) const {
    if (kept_through_ == no_lsn || !timeline.may_be_stored || timeline.is_abridged) {
        return true;
    }
    if (timeline.last_end <= (has_row_keys_ ? DT_NOBEGIN : kept_through_)) {
        return false;
    }
    const TimestampTz known = has_row_keys_ ? timeline.first_start : std::max(timeline.first_start, kept_through_);
    timeline.since = std::max(timeline.since, known);
    timeline.may_follow_forgotten = !has_row_keys_ && timeline.since == kept_through_;
    const auto has_ended = [&](const Span& span) { return span.to <= timeline.since; };
    timeline.spans.erase(std::remove_if(timeline.spans.begin(), timeline.spans.end(), has_ended), timeline.spans.end());
    return true;
}

// The rows of an implied input's source leave no traces, since that input holds only the key of another table.
bool InputTimelines::may_keep_traces_of(ObjectId table) const {
    const auto hides_its_rows = [&](const Projection* input) {
        const auto reads_it = [&](const Lookup& lookup) { return lookup.origin().object.id == table; };
        return std::any_of(input->lookups().begin(), input->lookups().end(), reads_it) ||
               (input->source().object.id == table && input->input().via.empty() && !keying.covers_row_key(*input));
    };
    const Vector<const Origin*> all = origins();
    return std::any_of(inputs.begin(), inputs.end(), hides_its_rows) &&
           (std::any_of(all.begin(), all.end(), [](const Origin* origin) { return origin->has_expired(); }) ||
            std::ranges::any_of(inputs,
                                [](const Projection* input) { return input->computable_from() != DT_NOBEGIN; }));
}

bool InputTimelines::forgets_keys(const Projection& input, const Extent& extent) const {
    if (input.source().object.id != extent.forgets_in || input.source().object.is_model()) {
        return false;
    }
    return extent.erased == nullptr || input.is_keyed_by(extent.erased->columns) ||
           std::ranges::any_of(input.values_erased_in(0, *extent.erased),
                               [&](const String& name) { return contains(placing_values, name); });
}

bool InputTimelines::may_have_older_rows() const {
    const ModelState& state = inputs.front()->state();
    return state.adopted_at || state.converted_until || state.known_until || forgotten_through() != no_lsn ||
           std::ranges::any_of(origins(), &Origin::has_expired);
}

bool InputTimelines::can_fail() const {
    return std::any_of(inputs.begin(), inputs.end(), [](const Projection* input) { return input->can_fail(); });
}

Strings InputTimelines::read_types() const {
    Strings types;
    for (const Projection* input : inputs) {
        const Strings more = input->read_types();
        types.insert(types.end(), more.begin(), more.end());
    }
    return types;
}

double InputTimelines::expected_keys() const {
    return pg::OpenRelation(table_of(inputs.front()->source().object), AccessShareLock)->rd_rel->reltuples;
}

void InputTimelines::index_sources() const {
    for (const Projection* input : inputs) {
        keying.index(*input);
        index_lookups(*input);
    }
}

Vector<Sql> InputTimelines::changed_keys(const Extent& extent) const {
    Vector<Sql> queries;
    for (const Projection* input : inputs) {
        if (std::optional<Sql> own = keys_changed(keying, *input, extent)) {
            queries.push_back(std::move(*own));
        }
        const Vector<Sql> affected = keys_behind_lookups(*input, extent);
        queries.insert(queries.end(), affected.begin(), affected.end());
    }
    return queries;
}

Vector<Sql> InputTimelines::forgotten_keys(const Extent& extent, const Sql& stored_keys) const {
    Vector<Sql> queries;
    for (const Projection* input : inputs) {
        if (forgets_keys(*input, extent) && keying.covers_row_key(*input)) {
            queries.push_back(keys_changed(keying, *input, extent).value());
            if (!keying.is_row_key(*input)) {
                queries.push_back(keys_once_held(keying, *input, extent, held_keys(stored_keys)));
            }
        }
    }
    return queries;
}

SpanQuery InputTimelines::spans(const Extent& extent, bool with_all_history) const {
    return {inputs,
            keying,
            extent,
            start_of(extent),
            with_all_history,
            starts_before_change,
            needs_only_presence && !can_fail()};
}

// A hub may have hundreds of inputs. An input without changes matters only to a key that the hub has already, and not
// even then if the first input or a changed input has held the key throughout.
SpanQuery InputTimelines::narrowed_spans(const Extent& extent, const Vector<Sql>& keys, const Sql& stored_keys) const {
    constexpr std::size_t few_inputs = 3;
    SpanQuery query = spans(extent, reads_all_history && !extent.changed_after);
    if (!query.skips_held_keys || reads_all_history || inputs.size() <= few_inputs || !extent.changed_after ||
        extent.forgets_in != 0 || extent.is_check) {
        return query;
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (i == 0 || inputs[i]->source().changes(extent)) {
            query.only_inputs.push_back(i);
        }
    }
    const pg::LocalSettings settings;
    pg::prefer_indexes(settings);
    if (query.only_inputs.size() == inputs.size() ||
        pg::execute(query.needs_other_inputs(keys, stored_keys), {}, {.see = pg::See::active}) > 0) {
        query.only_inputs.clear();
    }
    return query;
}

void InputTimelines::add(Timeline& timeline, TimestampTz from, const pg::Row& row, int first) {
    const int input = row.get<int32>(first + 1);
    const int values = first + 2 + static_cast<int>(group_fields_.size());
    if (timeline.business_key.empty()) {
        timeline.business_key = copy_cells(group_fields_, row, first + 2);
    }
    const Span version{from, row.get<int64>(first), copy_cells(key_fields_, row, values), nullptr, from, input};
    if (has_row_keys_ || version.to > kept_through_) {
        timeline.first_start = std::min(timeline.first_start, version.from);
    }
    timeline.last_end = std::max(timeline.last_end, version.to);
    if (defers_projection) {
        timeline.spans.push_back(version);
        return;
    }
    inputs[input]->project(version, row, values + input_offsets_[input], timeline.since, timeline.spans);
    if (needs_only_presence && !timeline.has_changed_rows_only) {
        drop_if_hidden(timeline.spans);
    }
}

std::optional<Sql> InputTimelines::query(const Extent& extent, const Sql& stored_keys, OnError on_error) {
    group_fields_ = keying.group_fields();
    key_fields_ = fields();
    key_fields_.erase(key_fields_.begin() + static_cast<std::ptrdiff_t>(keying.values.size()), key_fields_.end());
    input_offsets_.clear();
    auto next_offset = static_cast<int>(key_fields_.size());
    for (const std::size_t owner : column_owners(inputs)) {
        Projection* input = inputs[input_offsets_.size()];
        input->open(extent, on_error);
        const bool is_shared = owner < input_offsets_.size();
        input_offsets_.push_back(is_shared ? int{input_offsets_[owner]} : next_offset);
        next_offset += is_shared ? 0 : static_cast<int>(input->source_fields().size());
    }
    if (defers_projection) {
        const Fields& read = inputs.front()->source_fields();
        key_fields_.insert(key_fields_.end(), read.begin(), read.end());
    }
    const bool keeps_keys = extent.erased != nullptr && std::ranges::none_of(inputs, [&](const Projection* input) {
                                return forgets_keys(*input, extent);
                            });
    const bool reads_whole_histories = extent.forgets_in == 0 && (extent.is_everything() || reads_all_history);
    kept_through_ = keeps_keys || reads_whole_histories ? forgotten_through() : no_lsn;
    if (kept_through_ != no_lsn) {
        const std::optional<catalog::Cursor> read = catalog::read_cursor(extent.model, GetActiveSnapshot());
        kept_through_ = read ? std::min(kept_through_, read->lsn) : kept_through_;
        has_row_keys_ = inputs.size() == 1 && keying.covers_row_key(*inputs.front());
    }
    if (extent.is_everything()) {
        return spans(extent).everything(stored_keys);
    }
    if (extent.changed_after && abridges()) {
        pass_ = pg::make<Pass>(Pass{extent, start_of(extent), settled_until(extent), CurrentMemoryContext});
    }
    if (extent.changed_after && abridges_to_changed_rows) {
        return spans(extent, reads_rows_in_full).changed_rows_only();
    }
    const Vector<Sql> keys = changed_keys(extent);
    if (keys.empty()) {
        return std::nullopt;
    }
    return narrowed_spans(extent, keys, stored_keys).changed(keys, forgotten_keys(extent, stored_keys));
}

} // namespace cdc::model
