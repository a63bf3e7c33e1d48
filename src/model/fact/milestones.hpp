// When each row of a fact's source first met the conditions of the milestones.
//
// A side table keeps those times, so that they outlast the source's history, and a change needs only the versions
// since. A key's life lasts from an insert to the next delete. The table has a row for each life that has reached a
// milestone: the key, the time of its first milestone, when the life ended, and the time of each milestone.
#pragma once

#include "model/input/input_timelines.hpp"
#include "model/kind/rules.hpp"

namespace cdc::model {

class Milestones final : public Rules {
public:
    // `timelines` give whole versions; see InputTimelines::defers_projection.
    Milestones(const catalog::Object& fact, const Definition& definition, const InputTimelines& timelines);

    // The timed columns, one for each milestone.
    const Strings& columns() const { return columns_; }

    bool has_lookups() const { return !conditions_->lookups().empty(); }

    void open_conditions(const Extent& extent, OnError on_error) { conditions_->open(extent, on_error); }
    void prepare(Timeline& timeline, const Rows& stored) override;
    Rows without(const Erasure& erasure, const Rows& stored) override;
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;

    // After prepare(), the times of the milestones that the key has reached by an instant, among later ones. Empty if
    // there are none.
    Cells of_life_at(TimestampTz instant) const;

private:
    Cells times_in(Cells life) const { return life.subspan(ended_ + 1); }
    void note_matches(const Span& version, TimestampTz since, Cells life) const;
    void add_life(Cells life, TimestampTz end, Rows& lives) const;

    Projection* conditions_;
    Columns places_; // among a version's values, of each source field that the conditions read
    Strings columns_;
    bool keeps_ended_lives_; // the fact has rows for source rows that have been deleted
    std::size_t ended_;
    const Rows* lives_ = nullptr; // of the key at hand
};

// Projects a version of which `fields` are the source fields.
void project_cells(Projection& projection, const Span& version, Cells fields, TimestampTz since, Vector<Span>& spans);

} // namespace cdc::model
