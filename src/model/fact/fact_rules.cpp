#include "model/fact/fact_rules.hpp"

#include "model/dimension/calendar.hpp"
#include "model/engine/provenance.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/fact/kept_rows.hpp"
#include "model/fact/members.hpp"
#include "model/fact/summary.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

class Fact final : public Design, public Rules {
public:
    Fact(const catalog::Object& model, const Definition& definition, FactTimelines& timelines)
        : model_(model.id), settings_(definition.settings), timelines_(timelines),
          first_value_(timelines.keying.values.size()),
          value_count_(definition.inputs.front().attribute_names().size()) {
        stages.push_back({&timelines, {this}});
        if (Rules* milestones = timelines.milestones()) {
            stages.front().tables.insert(stages.front().tables.begin(), milestones);
        }
        layout.role = role_of_rows(definition);
        layout.comment = text("A fact that pg_cdc keeps: a row for each of {}", definition.inputs.front().source());
        for (const Field& field : timelines.stored_key()) {
            layout.key.push_back(layout.add(field));
            layout.columns.back().is_required = !timelines.keying.columns[layout.key.size() - 1].may_be_null;
        }
        if (timelines.has_snapshots()) {
            layout.comment += " at each snapshot_date";
            layout.time = layout.add_housekeeping(definition, "snapshot_date", TIMESTAMPTZOID);
            layout.columns.back().is_required = true;
            layout.indexes.push_back({*layout.time});
        }
        for (const StarDimension& dimension : timelines.star.dimensions) {
            references_.push_back(timelines.place_of(reference_value(roles_.size(), 0)));
            roles_.push_back(layout.add_housekeeping(definition, key_column_for(dimension.role), INT8OID));
            layout.columns.back().is_required = true;
        }
        event_time_ = layout.add_housekeeping(definition, "event_time", TIMESTAMPTZOID);
        for (std::size_t i = 0; i < roles_.size(); ++i) {
            if (!timelines.star.dimensions[i].is_date) {
                layout.indexes.push_back({roles_[i], event_time_});
            }
        }
        for (std::size_t i = 0; i < value_count_; ++i) {
            layout.add(timelines.inputs.front()->fields()[i]);
        }
        if (timelines.inputs.front()->has_past_lookups()) {
            layout.indexes.push_back({event_time_});
        }
        if (keeps_deleted_rows(definition)) {
            deleted_at_ = layout.first_seen = layout.add_housekeeping(definition, deleted_at_column, TIMESTAMPTZOID);
            sources = traced_tables(timelines).empty() ? nullptr : &timelines;
        }
        if (definition.inputs.front().find_value(event_time_value) != nullptr) {
            given_time_ = timelines.place_of(event_time_value);
        }
        const Fields fields = timelines.fields();
        for (std::size_t i = first_value_; i < fields.size(); ++i) {
            if (const StringView name = fields[i].name; name.starts_with(inexact_prefix)) {
                inexact_.push_back(
                    {i, fields[i].type, fields[timelines.place_of(name.substr(inexact_prefix.size()))].type});
            }
        }
        definition.settings.is_aggregated ? add_summary(model) : journal_everything();
    }

    Strings basis() const override { return inexact_.empty() ? Strings() : Strings{"exact references"}; }

    void open(const Extent& extent) override {
        is_incremental_ = !extent.is_everything();
        erases_values_ = extent.erased != nullptr;
        members_.clear();
        members_by_key_.clear();
        for (const StarDimension& dimension : timelines_.star.dimensions) {
            members_.push_back(pg::make<Members>(catalog::get_object(dimension.id), dimension, !extent.is_check));
            if (deleted_at_) {
                members_by_key_.push_back(pg::make<MembersByKey>(model_, dimension));
            }
        }
        if (summary_ != nullptr) {
            summary_->expect_changes(extent);
        }
    }

    void close() override {
        std::for_each(members_.begin(), members_.end(), [](Members* members) { std::destroy_at(members); });
    }

    // A row that has gone with its partition looks like a deleted one, until its whole history is read.
    bool can_continue(const Timeline& timeline, const Rows& stored) override {
        return !timeline.spans.empty() || stored.empty() || timelines_.forgotten_through() == no_lsn;
    }

    void prepare(Timeline& timeline, const Rows& /*stored*/) override { timelines_.project(timeline); }

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override {
        std::for_each(timeline.spans.begin(), timeline.spans.end(), [&](Span& span) { check_references(span); });
        if (layout.time) {
            return snapshots(timeline, stored, skips);
        }
        const Vector<State> states = states_of(timeline, skips);
        // A row that has been bad ever since it came has no state to keep.
        const auto is_first = [&](const Span& span) {
            return span.from >= timeline.since && !span.values.empty() &&
                   span.from == time_of(span.values[first_value_ - 1]);
        };
        // A row whose last good state is being erased has no state to keep either.
        const auto is_unknown = [](const Skip& skip) { return skip.sqlstate == unknown_value_sqlstate; };
        const bool has_earlier_state =
            !skips.empty() && skips.front().from <= timeline.since &&
            !(erases_values_ && std::ranges::any_of(skips, is_unknown)) &&
            (is_incremental_ || std::none_of(timeline.spans.begin(), timeline.spans.end(), is_first));
        if (states.empty() && has_earlier_state) {
            return stored;
        }
        Rows wanted;
        if (!states.empty() && !states.back().values.empty()) {
            wanted.push_back(row_of(states.back().values));
        } else if (deleted_at_ && !states.empty()) {
            wanted = kept_rows(timeline, states, stored, has_earlier_state);
        }
        if (summary_ != nullptr && is_incremental_) {
            summary_->replace(stored, wanted);
        }
        return wanted;
    }

    bool learn(ModelState& state) const override {
        timelines_.learn(state);
        return false;
    }

    InputTimelines* input_timelines() const override { return &timelines_; }

    // Only the row of a forgotten partition, or a kept row or a snapshot that is older than the retained history, stays
    // like this. Any other is computed again.
    Rows without(const Erasure& erasure, const Rows& stored) override {
        if (!erasure.periods.back().is_forgotten) {
            return stored;
        }
        Rows rows;
        for (const Cells each : stored) {
            if (summary_ != nullptr) {
                summary_->touch(each);
            }
            if (!erasure.is_partial) {
                continue;
            }
            const Cells row = rows.emplace_back(layout.copy(each));
            if (layout.time && time_of(row[*layout.time]) >= erasure.periods.back().to) {
                continue;
            }
            if (layout.time || (deleted_at_ && !row[*deleted_at_].isnull)) {
                erase_references(erasure, row);
            }
            for (std::size_t i = event_time_ + 1; i < row.size(); ++i) {
                row[i].isnull |= contains(erasure.values, layout.name(i));
            }
            if (summary_ != nullptr) {
                summary_->touch(row);
            }
        }
        return rows;
    }

private:
    struct Inexact {
        std::size_t place; // among a span's values
        pg::ColumnType own;
        pg::ColumnType wanted;
    };

    Rows snapshots(const Timeline& timeline, const Rows& stored, Vector<Skip>& skips) const {
        Rows wanted = snapshot_rows(
            layout, timeline, stored, erases_values_, [&](Cells values) { return row_of(values); }, skips);
        if (summary_ != nullptr && is_incremental_) {
            summary_->replace(stored, wanted);
        }
        return wanted;
    }

    void journal_everything() {
        for (LayoutColumn& column : layout.columns) {
            column.is_journaled = column.default_name != deleted_at_column;
        }
    }

    // For a source row that is absent in its last state.
    Rows kept_rows(const Timeline& timeline, const Vector<State>& states, const Rows& stored, bool has_earlier_state) {
        const auto is_present = [](const State& state) { return !state.values.empty(); };
        const auto last = std::find_if(states.rbegin(), states.rend(), is_present);
        if (last != states.rend()) {
            const TimestampTz deleted_at = last.base()->from;
            if (!outlasts_delete(settings_, time_of(event_time_of(last->values)), deleted_at)) {
                return {};
            }
            const Cells row = row_of(last->values);
            row[*deleted_at_] = int64_cell(deleted_at);
            return {row};
        }
        if (stored.empty()) {
            return {};
        }
        const Cells row = layout.copy(stored.front());
        Cell& deleted_at = row[*deleted_at_];
        if (!timeline.may_follow_forgotten) {
            const bool is_older =
                deleted_at.isnull ? may_have_gone_unseen(timeline) : time_of(deleted_at) <= timeline.since;
            deleted_at = deleted_at.isnull ? int64_cell(states.front().from) : deleted_at;
            if (!(is_older || has_earlier_state) ||
                !outlasts_delete(settings_, time_of(row[event_time_]), time_of(deleted_at))) {
                return {};
            }
        }
        for (std::size_t i = 0; i < roles_.size(); ++i) {
            const Cells member = members_by_key_[i]->business_key(row[roles_[i]]);
            row[roles_[i]] = int64_cell(members_[i]->key_for(member, time_of(row[event_time_])));
        }
        return {row};
    }

    // Whether a timeline may start with the delete of a stored row, or after it.
    bool may_have_gone_unseen(const Timeline& timeline) const {
        const Origin& source = timelines_.inputs.front()->source();
        return timeline.is_abridged || (timeline.last_end == DT_NOBEGIN && timeline.since > source.history_from());
    }

    void erase_references(const Erasure& erasure, Cells row) const {
        for (std::size_t i = 0; i < roles_.size(); ++i) {
            const StarDimension& dimension = timelines_.star.dimensions[i];
            for (std::size_t part = 0; part < dimension.business_key.size(); ++part) {
                if (contains(erasure.values, reference_value(i, part))) {
                    Members members(catalog::get_object(dimension.id), dimension, true);
                    row[roles_[i]] = int64_cell(members.key_for(make_cells(1), 0));
                }
            }
        }
    }

    void add_summary(const catalog::Object& model) {
        Columns measures(timelines_.star.measures.size());
        std::iota(measures.begin(), measures.end(), event_time_ + 1);
        Columns keys = roles_;
        if (layout.time) {
            keys.insert(keys.begin(), *layout.time);
        }
        layout.indexes.push_back(keys);
        summary_ = pg::make<Summary>(model, layout, keys, measures);
        stages.push_back(summary_->stage());
    }

    void check_references(Span& span) const {
        for (const auto& [place, own, wanted] : inexact_) {
            if (span.error == nullptr && !span.values[place].isnull) {
                span.error =
                    data_error(ERRCODE_DATA_EXCEPTION, text("reference {} is no value of the business key's type, {}",
                                                            pg::to_text(own.type, span.values[place].value),
                                                            format_type_with_typemod(wanted.type, wanted.modifier)));
            }
        }
        for (std::size_t i = 0; span.error == nullptr && i < roles_.size(); ++i) {
            const Cell day = span.values[references_[i]];
            if (timelines_.star.dimensions[i].is_date && !day.isnull && !date_key(DatumGetDateADT(day.value))) {
                span.error = data_error(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
                                        text("date {} is not in the years 1 to 9999", pg::to_text(DATEOID, day.value)));
            }
        }
    }

    Cell event_time_of(Cells values) const {
        return given_time_ && !values[*given_time_].isnull ? values[*given_time_] : values[first_value_ - 1];
    }

    Cells row_of(Cells values) const {
        const Cells row = layout.new_row();
        std::copy_n(values.begin(), layout.key.size(), row.begin());
        row[event_time_] = event_time_of(values);
        for (std::size_t i = 0; i < roles_.size(); ++i) {
            const Cells member = values.subspan(references_[i], timelines_.star.dimensions[i].business_key.size());
            row[roles_[i]] = int64_cell(members_[i]->key_for(member, time_of(row[event_time_])));
        }
        std::copy_n(values.subspan(first_value_).begin(), value_count_, row.subspan(event_time_ + 1).begin());
        return row;
    }

    ObjectId model_;
    const Settings& settings_;
    FactTimelines& timelines_;
    std::size_t first_value_; // among a span's values, after the key and when the row first came
    std::size_t value_count_; // of measures and attributes
    Columns references_;      // likewise, each dimension's business key
    std::optional<std::size_t> given_time_;
    Vector<Inexact> inexact_;
    Columns roles_;
    std::size_t event_time_ = 0;
    std::optional<std::size_t> deleted_at_; // in a fact that keeps deleted rows
    Vector<Members*> members_;
    Vector<MembersByKey*> members_by_key_;
    Summary* summary_ = nullptr;
    bool is_incremental_ = false;
    bool erases_values_ = false;
};

} // namespace

Design* design_fact_tables(const catalog::Object& model, const Definition& definition, FactTimelines& timelines) {
    return pg::make<Fact>(model, definition, timelines);
}

} // namespace cdc::model
