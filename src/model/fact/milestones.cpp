#include "model/fact/milestones.hpp"

#include "model/fact/kept_rows.hpp"
#include "model/base/timed_columns.hpp"
#include "pg/memory.hpp"

namespace cdc::model {
namespace {

Projection* project_conditions(const catalog::Object& fact, const Definition& definition) {
    Definition& reduced = *pg::make<Definition>(definition);
    reduced.inputs.front() = milestone_conditions(definition.inputs.front());
    return projections_of(fact, reduced).front();
}

} // namespace

void project_cells(Projection& projection, const Span& version, Cells fields, TimestampTz since, Vector<Span>& spans) {
    Vector<Datum> values(fields.size());
    Vector<bool> nulls(fields.size());
    std::ranges::transform(fields, values.begin(), &Cell::value);
    std::ranges::transform(fields, nulls.begin(), &Cell::isnull);
    projection.project(version, pg::Row(values.data(), nulls.data()), 0, since, spans);
}

Milestones::Milestones(const catalog::Object& fact, const Definition& definition, const InputTimelines& timelines)
    : conditions_(project_conditions(fact, definition)),
      keeps_ended_lives_(definition.settings.every || keeps_deleted_rows(definition)) {
    const Strings read = names_of(timelines.inputs.front()->source_fields());
    for (const Field& field : conditions_->source_fields()) {
        places_.push_back(timelines.keying.values.size() + (std::ranges::find(read, field.name) - read.begin()));
    }
    layout.role = milestones_role;
    layout.comment = text("Internal: when the rows of {} reached their milestones", fact.name);
    for (const Field& field : timelines.stored_key()) {
        layout.key.push_back(layout.add(field));
        layout.columns.back().is_required = !timelines.keying.columns[layout.key.size() - 1].may_be_null;
    }
    layout.time = layout.add({"hdr__first", {TIMESTAMPTZOID}});
    ended_ = layout.add({"hdr__ended", {TIMESTAMPTZOID}});
    for (const Mapping& condition : conditions_->input().values) {
        layout.add({columns_.emplace_back(milestone_column(condition)), {TIMESTAMPTZOID}});
    }
}

// A span that starts before `since` has the start of the version, and a lookup may have changed after that.
void Milestones::note_matches(const Span& version, TimestampTz since, Cells life) const {
    const Cells times = times_in(life);
    if (std::ranges::none_of(times, &Cell::isnull)) {
        return;
    }
    const Cells fields = make_cells(places_.size());
    std::ranges::transform(places_, fields.begin(), [&](std::size_t place) { return version.values[place]; });
    Vector<Span> spans;
    project_cells(*conditions_, {version.from, version.to}, fields, since, spans);
    for (const Span& span : spans) {
        for (std::size_t i = 0; span.error == nullptr && i < times.size(); ++i) {
            if (times[i].isnull && is_true(span.values[i])) {
                times[i] = int64_cell(conditions_->lookups().empty() ? span.from : std::max(span.from, since));
            }
        }
    }
}

void Milestones::add_life(Cells life, TimestampTz end, Rows& lives) const {
    TimestampTz first = DT_NOEND;
    for (const Cell time : times_in(life)) {
        first = time.isnull ? first : std::min(first, time_of(time));
    }
    if (first != DT_NOEND) {
        life[*layout.time] = int64_cell(first);
        life[ended_] = end == DT_NOEND ? Cell{0, true} : int64_cell(end);
        lives.push_back(life);
    }
}

void Milestones::prepare(Timeline& timeline, const Rows& stored) {
    const auto new_life = [&] {
        const Cells life = layout.new_row();
        std::ranges::copy(timeline.key, life.begin());
        return life;
    };
    Rows& lives = *pg::make<Rows>(layout.rows_before(stored, timeline.since));
    lives_ = &lives;
    Cells life = new_life();
    if (!lives.empty() && (lives.back()[ended_].isnull || time_of(lives.back()[ended_]) >= timeline.since)) {
        life = lives.back();
        lives.pop_back();
        for (Cell& time : times_in(life)) {
            time.isnull |= time_of(time) >= timeline.since;
        }
    }
    TimestampTz end = timeline.since;
    for (const Span& version : timeline.spans) {
        CHECK_FOR_INTERRUPTS();
        if (version.from > end) {
            add_life(std::exchange(life, new_life()), end, lives);
        }
        note_matches(version, timeline.since, life);
        end = std::max(end, version.to);
    }
    add_life(life, end, lives);
}

// The row of a forgotten partition has no versions, and yet hasn't been deleted.
Rows Milestones::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) {
    if (timeline.may_follow_forgotten) {
        return stored;
    }
    Rows wanted;
    std::ranges::copy_if(*lives_, std::back_inserter(wanted),
                         [&](Cells each) { return keeps_ended_lives_ || each[ended_].isnull; });
    return wanted;
}

Rows Milestones::without(const Erasure& erasure, const Rows& stored) {
    return erasure.takes_all() ? Rows() : stored;
}

// If the life at that instant has no row, this finds a later life, all of whose times are later too.
Cells Milestones::of_life_at(TimestampTz instant) const {
    const auto life = std::ranges::partition_point(
        *lives_, [&](Cells each) { return !each[ended_].isnull && time_of(each[ended_]) <= instant; });
    return life == lives_->end() ? Cells() : times_in(*life);
}

} // namespace cdc::model
