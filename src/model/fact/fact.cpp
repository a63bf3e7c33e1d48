// Facts: the last state of each source row, with the versions of its dimensions that were valid at its time.
#include "model/base/conversion.hpp"
#include "model/dimension/calendar.hpp"
#include "model/dimension/description.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/fact/kept_rows.hpp"
#include "model/fact/members.hpp"
#include "model/fact/past_lookups.hpp"
#include "model/engine/provenance.hpp"
#include "model/fact/summary.hpp"
#include "model/engine/journal.hpp"
#include "model/kind/kinds.hpp"
#include "model/fact/timed_timelines.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// A value that has a reference's own, where converting that to the dimension's type would round it, and else is NULL.
constexpr StringView inexact_prefix = "hdr__inexact_";

class FactTimelines final : public TimedTimelines {
public:
    FactTimelines(const catalog::Object& model, const Definition& definition, const Vector<Projection*>& projections,
                  Star fact_star)
        : TimedTimelines(model, definition, projections), star(std::move(fact_star)) {
        keying.values.push_back({{"hdr__inserted", {TIMESTAMPTZOID}}, "v.hdr__inserted"});
        reads_all_history = keeps_deleted_rows(definition);
        const Projection& input = *projections.front();
        for (const std::size_t i : keying.group) {
            keying.columns[i].may_be_null = input.source().column(input.input().key[i]).null_is_value;
            keying.stores_nulls |= keying.columns[i].may_be_null;
        }
        prepare_times();
    }

    const Star star;

private:
    Vector<Sql> changed_keys(const Extent& extent) const override {
        Vector<Sql> keys = TimedTimelines::changed_keys(extent);
        for (const StarDimension& dimension : star.dimensions) {
            if (const Unread unread(model_.id, dimension.id);
                extent.changed_after && unread.any() && !dimension.is_date) {
                keys.push_back(unless_forgotten(restated_by(dimension, unread, extent), extent));
            }
        }
        return keys;
    }

    Vector<Sql> keys_behind_lookups(const Projection& input, const Extent& extent) const override {
        return facts_affected_by_lookups(model_, definition_, keying, input, extent);
    }

    // Where deleted rows are kept, the rules treat those of a forgotten partition alike.
    bool pass_over_forgotten(Timeline& timeline) const override {
        const bool is_known = InputTimelines::pass_over_forgotten(timeline);
        timeline.may_follow_forgotten = !is_known;
        return is_known || keeps_deleted_rows(definition_);
    }

    // A fact whose source row is forgotten can't be computed again, and stays as it is.
    Sql unless_forgotten(const Sql& keys, const Extent& extent) const {
        const Projection& input = *inputs.front();
        return forgotten_through() == no_lsn || keeps_deleted_rows(definition_)
                   ? keys
                   : sql("(SELECT * FROM {keys} k WHERE EXISTS {versions})",
                         {{"keys", keys},
                          {"versions",
                           versions_where(input.source(), extent,
                                          keying.matches(input) +
                                              (has_snapshots() ? Sql() : Sql(" AND s.hdr__to = 'infinity'")))}});
    }

    // A member's facts can move if they are on a version that went or that starts after its first change, or if they
    // are on the version before and as late as that change. Only their last state is needed again, or
    // the snapshots from such a one on.
    Sql restated_by(const StarDimension& dimension, const Unread& unread, const Extent& extent) const {
        Vector<pg::Column> member;
        for (const Field& part : business_key_of(dimension)) {
            member.push_back({.name = part.name, .type = part.type});
        }
        const auto part = [&](std::size_t i) {
            return column_of("f", definition_.key_names[i]) + " AS " + Keying::part_name(i);
        };
        return sql(R"((
            WITH journal AS MATERIALIZED ({journal}),
                changed AS MATERIALIZED (SELECT {member}, min({start}) AS hdr__since FROM journal GROUP BY {member})
            SELECT {parts}, {now} AS hdr__since
            FROM (SELECT {key} AS key, timestamptz '-infinity' AS since FROM journal
                  UNION
                  SELECT d.* FROM changed c, LATERAL (
                      SELECT {key}, timestamptz '-infinity' FROM {dimension} d WHERE {same} AND {start} >= c.hdr__since
                      UNION ALL
                      (SELECT {key}, c.hdr__since FROM {dimension} d WHERE {same} AND {start} < c.hdr__since
                       ORDER BY {start} DESC LIMIT 1)) d) v,
                 LATERAL (SELECT * FROM {fact} f WHERE {role} = v.key AND {event_time} >= v.since OFFSET 0) f))",
                   {{"journal", unread.rows()},
                    {"member", column_list(dimension.business_key)},
                    {"start", Identifier{dimension.start_date}},
                    {"parts", join_each(keying.group, part)},
                    {"now", has_snapshots() ? column_of("f", definition_.housekeeping_name("snapshot_date"))
                                            : time_literal(extent.through)},
                    {"key", Identifier{dimension.key}},
                    {"dimension", pg::name_of(dimension.table)},
                    {"same", pg::same_key(member, "d", "c")},
                    {"fact", pg::name_of(table_of(model_, role_of_rows(definition_)))},
                    {"role", column_of("f", dimension.fact_column)},
                    {"event_time", column_of("f", definition_.housekeeping_name("event_time"))}});
    }
};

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
        // Nor has one whose last good state is being erased.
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

// The description lacks the table, which a new fact has yet to get.
Star describe_fact(const catalog::Object& fact, const Definition& definition) {
    Star star;
    for (const Reference& reference : definition.references) {
        star.dimensions.push_back(describe_dimension(dependency(fact, reference.model)));
        star.dimensions.back().role = reference.role;
        star.dimensions.back().fact_column = definition.housekeeping_name(key_column_for(reference.role));
    }
    star.measures = definition.settings.measures;
    star.attributes = definition.inputs.front().attribute_names();
    star.attributes.erase(star.attributes.begin(),
                          star.attributes.begin() + static_cast<std::ptrdiff_t>(star.measures.size()));
    if (definition.settings.is_aggregated) {
        star.attributes.clear(); // the milestones are in the detail table alone
    }
    star.event_time = definition.settings.is_aggregated ? String() : definition.housekeeping_name("event_time");
    return star;
}

// Most references have their dimension's types already, and need no second projection.
Vector<Projection*> fact_projections(const catalog::Object& model, const Definition& definition,
                                     const WantedTypes& wanted) {
    Vector<Projection*> plain = projections_of(model, definition);
    Definition& checked = *pg::make<Definition>(definition);
    bool is_converted = false;
    for (const Field& field : plain.front()->fields()) {
        const auto type = wanted.find(field.name);
        if (type == wanted.end() || type->second == field.type) {
            continue;
        }
        is_converted = true;
        if (field.name != event_time_value && may_round(field.type, type->second)) {
            const Sql value =
                Sql("(") + Sql::trusted(definition.inputs.front().find_value(field.name)->expression) + ")";
            const Sql inexact = sql("CASE WHEN NOT {is_exact} THEN {value} END",
                                    {{"is_exact", is_exact(value, field.type, type->second)}, {"value", value}});
            checked.inputs.front().values.push_back({String(inexact_prefix) + field.name, inexact.text()});
        }
    }
    // A kept row outlasts the history that tells which rows it has looked up.
    const Definition* traced = keeps_deleted_rows(definition) ? &with_row_keys(model, checked) : &checked;
    return is_converted || traced != &checked ? projections_of(model, *traced, wanted) : plain;
}

Design* design_fact(const catalog::Object& model, const Definition& definition) {
    const Input& input = definition.inputs.front();
    Star star = describe_fact(model, definition);
    WantedTypes wanted{{event_time_value, {TIMESTAMPTZOID}}};
    for (std::size_t i = 0; i < star.dimensions.size(); ++i) {
        const Fields key = business_key_of(star.dimensions[i]);
        if (input.find_value(reference_value(i, key.size() - 1)) == nullptr ||
            input.find_value(reference_value(i, key.size())) != nullptr) {
            fail_for_new_key(model, definition.references[i].model);
        }
        for (std::size_t part = 0; part < key.size(); ++part) {
            wanted[reference_value(i, part)] = key[part].type;
        }
    }
    auto* timelines =
        pg::make<FactTimelines>(model, definition, fact_projections(model, definition, wanted), std::move(star));
    return pg::make<Fact>(model, definition, *timelines);
}

} // namespace

const Kind fact_kind{.name = "fact", .define = define_fact, .design = design_fact, .follows_references = true};

Star star_of(const catalog::Object& fact) {
    if (fact.kind != fact_kind.name) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a fact", fact.display()));
    }
    Star star = describe_fact(fact, Definition::of(fact));
    star.table = table_of(fact);
    return star;
}

} // namespace cdc::model
