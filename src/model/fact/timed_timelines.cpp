#include "model/fact/timed_timelines.hpp"

#include "catalog/cursor.hpp"
#include "model/base/column_uses.hpp"
#include "model/base/timed_columns.hpp"
#include "model/fact/fact_definition.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::model {

TimedTimelines::TimedTimelines(const catalog::Object& model, const Definition& definition,
                               const Vector<Projection*>& projections)
    : InputTimelines(projections, Keying(definition.key_names, projections, Sameness::equal)), model_(model),
      definition_(definition) {}

void TimedTimelines::prepare_times() {
    defers_projection = has_timed_columns(definition_);
    const Strings fields = names_of(inputs.front()->source_fields());
    const auto field_for = [&](const String& name) -> std::size_t {
        return std::ranges::find(fields, name) - fields.begin();
    };
    if (contains(fields, snapshot_date_column)) {
        date_field_ = field_for(snapshot_date_column);
    }
    if (std::ranges::any_of(definition_.inputs.front().values, is_milestone)) {
        milestones_ = pg::make<Milestones>(model_, definition_, *this);
        std::ranges::transform(milestones_->columns(), std::back_inserter(milestone_fields_), field_for);
    }
}

std::optional<Sql> TimedTimelines::query(const Extent& extent, const Sql& stored_keys, OnError on_error) {
    if (milestones_ != nullptr) {
        milestones_->open_conditions(extent, on_error);
    }
    if (has_snapshots()) {
        start_ = start_of(extent);
        require_forgettable(extent);
        const pg::InContext keep(memory_);
        dates_ = pg::make<SnapshotDates>(model_, definition_, inputs.front()->source(), extent, start_);
    }
    return InputTimelines::query(extent, stored_keys, on_error);
}

// A snapshot that is older than the retained history doesn't say which row it has looked up.
void TimedTimelines::require_forgettable(const Extent& extent) const {
    const Projection& input = *inputs.front();
    for (std::size_t table = 1; table <= input.lookups().size(); ++table) {
        const Origin& origin = input.lookups()[table - 1].origin();
        if (origin.object.id != extent.forgets_in) {
            continue;
        }
        const Strings values = extent.erased != nullptr
                                   ? input.values_erased_in(table, *extent.erased)
                                   : values_reading(input.input(), table, input.columns_read_in(table));
        for (const String& name : values) {
            if (!is_reserved(name) &&
                pg::execute(sql("SELECT FROM {table} WHERE {date} < $1 AND num_nulls({value}) = 0 LIMIT 1",
                                {{"table", pg::name_of(table_of(model_, role_of_rows(definition_)))},
                                 {"date", Identifier{definition_.housekeeping_name("snapshot_date")}},
                                 {"value", Identifier{name}}}),
                            {pg::Timestamp{start_}}, {.see = pg::See::active}) > 0) {
                pg::fail(
                    ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    text("its old snapshots may have the key's values in column \"{}\", and cannot be traced", name),
                    {.detail = text("They are older than the retained history, and don't say which row of {} they "
                                    "have looked up.",
                                    origin.name.display()),
                     .hint = "Replace the fact by a definition without that column, and keep the value in a "
                             "dimension instead."});
            }
        }
    }
}

// Whether a looked-up table has changed at a time for which the fact may have a snapshot already.
bool TimedTimelines::has_late_lookups(const Extent& extent) const {
    return std::ranges::any_of(inputs.front()->lookups(), [&](const Lookup& lookup) {
        const std::optional<Sql> changes = lookup.origin().changes(extent);
        return changes &&
               pg::execute(sql("SELECT FROM ({changes}) c WHERE hdr__since <= $1 LIMIT 1", {{"changes", *changes}}),
                           {pg::Timestamp{*extent.changed_after}}, {.see = pg::See::active}) > 0;
    });
}

// A row of this server that is live at a new date is live now, or has changed since the last apply. That spares reading
// the replaced versions.
Vector<Sql> TimedTimelines::keys_live_from(TimestampTz date, const Extent& extent) const {
    const Projection& input = *inputs.front();
    const Origin& source = input.source();
    const auto keys_in = [&](const Sql& rows, const Sql& condition) {
        return sql("SELECT {parts}, {date} AS hdr__since FROM ({rows}) s WHERE {condition}",
                   {{"parts", keying.part_list(input)},
                    {"date", time_literal(date)},
                    {"rows", rows},
                    {"condition", condition}});
    };
    if (source.object.is_model() || !source.has_local_times() || !keying.is_row_key(input)) {
        return {keys_in(source.versions(extent), "s.hdr__end > " + time_literal(date))};
    }
    Vector<Sql> keys{keys_in(source.versions(extent), "NOT s.hdr__is_replaced")};
    Extent stored = extent;
    stored.through = std::max(extent.through, catalog::require_cursor(source.object.id, GetActiveSnapshot()).lsn);
    if (const std::optional<Sql> changes = source.changes(stored)) {
        keys.push_back(keys_in(*changes, "true"));
    }
    return keys;
}

// Between two dates, a lookup's change matters only to milestones.
Vector<Sql> TimedTimelines::changed_keys(const Extent& extent) const {
    if (!has_snapshots() || !extent.changed_after) {
        return InputTimelines::changed_keys(extent);
    }
    Vector<Sql> keys;
    if ((milestones_ != nullptr && milestones_->has_lookups()) || has_late_lookups(extent)) {
        keys = InputTimelines::changed_keys(extent);
    } else if (std::optional<Sql> own = keys_changed(keying, *inputs.front(), extent)) {
        keys.push_back(std::move(*own));
    }
    if (const std::optional<TimestampTz> date = dates_->first_new()) {
        const Vector<Sql> live = keys_live_from(*date, extent);
        keys.insert(keys.end(), live.begin(), live.end());
    }
    return keys;
}

void TimedTimelines::complete(Timeline& timeline) const {
    InputTimelines::complete(timeline);
    if (defers_projection) {
        sort_by_start(timeline.spans);
    }
    if (has_snapshots() && timeline.since <= start_) {
        timeline.since = std::min(timeline.since, dates_->first_new().value_or(DT_NOEND));
    }
}

// Projects a piece of a version from an instant on, with the milestones that were reached by then.
void TimedTimelines::project_at(TimestampTz instant, const Span& piece, Vector<Span>& spans) const {
    const Cells fields = piece.values.subspan(keying.values.size());
    const Cells times = milestones_ != nullptr ? milestones_->of_life_at(instant) : Cells();
    for (std::size_t i = 0; i < milestone_fields_.size(); ++i) {
        fields[milestone_fields_[i]] = !times.empty() && time_of(times[i]) <= instant ? times[i] : Cell{0, true};
    }
    Span version = piece;
    version.values = piece.values.first(keying.values.size());
    project_cells(*inputs.front(), version, fields, instant, spans);
}

// The date takes the place of the time at which the row first came, as the event time of last resort. The last snapshot
// of an open version counts as open, so that its bad data is a present problem.
void TimedTimelines::add_snapshots(const Span& version, std::span<const TimestampTz> dates, Vector<Span>& spans) const {
    for (auto date = std::ranges::lower_bound(dates, version.from); date != dates.end() && *date < version.to; ++date) {
        CHECK_FOR_INTERRUPTS();
        version.values[keying.values.size() - 1] = int64_cell(*date);
        if (date_field_) {
            version.values[keying.values.size() + *date_field_] = int64_cell(*date);
        }
        const std::size_t count = spans.size();
        project_at(*date, {*date, *date + 1, version.values, nullptr, version.committed}, spans);
        if (spans.size() > count && *date == dates.back() && version.to == DT_NOEND) {
            spans.back().to = DT_NOEND;
        }
    }
}

// A lookup's change can reach a milestone in the middle of a version.
void TimedTimelines::add_pieces(const Span& version, TimestampTz since, Vector<Span>& spans) const {
    Span piece = version;
    for (TimestampTz instant = std::max(version.from, since); instant < version.to; piece.from = instant = piece.to) {
        piece.to = version.to;
        for (const Cell time : milestones_->of_life_at(instant)) {
            piece.to = !time.isnull && time_of(time) > instant ? std::min(piece.to, time_of(time)) : piece.to;
        }
        project_at(instant, piece, spans);
    }
}

void TimedTimelines::project(Timeline& timeline) const {
    if (!defers_projection || timeline.spans.empty()) {
        return;
    }
    Vector<Span> spans;
    for (const Span& version : timeline.spans) {
        has_snapshots() ? add_snapshots(version, dates_->from(timeline.since), spans)
                        : add_pieces(version, timeline.since, spans);
    }
    timeline.spans = std::move(spans);
}

void TimedTimelines::learn(ModelState& state) const {
    state.next_run = dates_ != nullptr ? std::optional(dates_->next()) : std::nullopt;
}

// Of a run of bad dates, only the first and a present one are reported.
Rows snapshot_rows(const Layout& layout, const Timeline& timeline, const Rows& stored, bool erases_values,
                   FunctionRef<Cells(Cells values)> row_of, Vector<Skip>& skips) {
    Rows wanted = layout.rows_before(stored, timeline.since);
    bool was_bad = false;
    for (const Span& span : timeline.spans) {
        if (span.error == nullptr) {
            wanted.emplace_back(row_of(span.values))[*layout.time] = int64_cell(span.from);
        } else if (span.error->sqlerrcode == unknown_value_sqlstate) {
            const auto date_of = [&](Cells row) { return time_of(row[*layout.time]); };
            const auto kept = std::ranges::lower_bound(stored, span.from, {}, date_of);
            if (!erases_values && kept != stored.end() && date_of(*kept) == span.from) {
                wanted.push_back(*kept);
            }
        } else if (!was_bad || span.to == DT_NOEND) {
            skips.push_back({span.from, span.error->sqlerrcode, span.error->message, span.to == DT_NOEND});
        }
        was_bad = span.error != nullptr;
    }
    return wanted;
}

} // namespace cdc::model
