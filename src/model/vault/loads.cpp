#include "model/vault/loads.hpp"

#include "model/vault/vault_table.hpp"

namespace cdc::model {
namespace {

// Rows up to this date are taken for ghosts.
constexpr TimestampTz last_ghost_date = ghost_load_date + USECS_PER_DAY;

// Ties are hashes of one length.
int compare_ties(Cell a, Cell b) {
    return a.isnull
               ? 0
               : std::memcmp(pg::bytes_of(a.value).data(), pg::bytes_of(b.value).data(), pg::bytes_of(a.value).size());
}

// A staged row has one event for each load date that it has had, so the date counts as a part of the row's key.
BusinessTime business_time_of(const InputTimelines& timelines) {
    const Fields fields = timelines.fields();
    const std::size_t date = timelines.place_of(own_time_value);
    const auto first = fields.begin() + static_cast<std::ptrdiff_t>(date);
    const auto last = std::find_if(std::next(first), fields.end(), [](const Field& field) {
        return !field.name.view().starts_with(row_key_value_prefix);
    });
    return {.effective_time = date,
            .is_delete = std::nullopt,
            .row_key = date,
            .row_key_type = KeyType({first, last}),
            .fields = {fields.begin(), first},
            .is_one_row = false,
            .ignores_deletes = true};
}

} // namespace

Loads::Loads(const catalog::Object& model, const Definition& definition, InputTimelines& timelines,
             const Layout& served)
    : Loads(model, definition, timelines, served, served.ties.empty() ? Kept::first : Kept::all, {}) {
    if (!layout.ties.empty()) {
        last_committed_ = layout.columns.size();
        layout.columns.push_back({{"hdr__last_committed", {TIMESTAMPTZOID}}});
    }
}

Loads::Loads(const catalog::Object& model, const Definition& definition, InputTimelines& timelines,
             const Layout& served, Columns carried)
    : Loads(model, definition, timelines, served, served.time ? Kept::all : Kept::last, std::move(carried)) {
    business_time_.emplace(business_time_of(timelines));
    rows_ = layout.columns.size();
    layout.columns.push_back({{"hdr__rows", {INT4OID}}});
    const Fields fields = timelines.fields();
    for (const std::size_t place : carried_) {
        layout.add(fields[place]);
    }
}

Loads::Loads(const catalog::Object& model, const Definition& definition, InputTimelines& timelines,
             const Layout& served, Kept kept, Columns carried)
    : kept_(kept), dates_(places_of(timelines, own_time_value)), record_sources_(timelines),
      carried_(std::move(carried)), has_other_inputs_(std::ranges::any_of(dates_, [](auto date) { return !date; })),
      noted_(definition.state.kept_until.value_or(DT_NOBEGIN)) {
    layout.role = loads_role;
    layout.comment = text("Internal: the loads that {} has had from staged rows", model.name);
    const auto add = [&](std::size_t column) {
        LayoutColumn& added = layout.columns.emplace_back(served.columns[column]);
        added.is_required = true;
        added.is_journaled = false;
        return layout.columns.size() - 1;
    };
    std::ranges::transform(served.key, std::back_inserter(layout.key), add);
    std::ranges::transform(served.ties, std::back_inserter(layout.ties), add);
    layout.time = add_load_columns(layout, definition);
    record_source_ = *layout.time + 1;
    committed_ = layout.columns.size();
    layout.columns.push_back({{load_commit_column, {TIMESTAMPTZOID}}});
    timelines.placing_values = {own_time_value};
    timelines.abridges_to_changed_rows = timelines.starts_before_change = true;
}

void Loads::open(const Extent& extent) {
    kept_until_ = extent.forgets_in == 0 ? noted_ : DT_NOBEGIN;
}

bool Loads::has_date(const Span& span) const {
    return span.error == nullptr && !span.values[dates_[span.input].value_or(0)].isnull &&
           date_of(span) > last_ghost_date && date_of(span) != DT_NOEND;
}

// An abridged timeline has the versions that its changes have ended, too. The table has their loads.
TimestampTz Loads::first_new_date(const Timeline& timeline) const {
    TimestampTz first = DT_NOEND;
    for (const Span& span : timeline.spans) {
        if (is_staged(span) && has_date(span) && (!timeline.has_changed_rows_only || span.from > timeline.news_from)) {
            first = std::min(first, date_of(span));
        }
    }
    return first;
}

TimestampTz Loads::needed_from(const Timeline& timeline) const {
    return timeline.is_recent && kept_ != Kept::last ? std::min(timeline.since, first_new_date(timeline)) : DT_NOBEGIN;
}

RowsNeeded Loads::needed(const Timeline& timeline) {
    return {kept_ == Kept::all ? needed_from(timeline) : DT_NOBEGIN};
}

// A key is there for good from its first load on, so the other inputs matter only before that.
bool Loads::can_continue(const Timeline& timeline, const Rows& stored) {
    const TimestampTz first =
        std::min(first_new_date(timeline), stored.empty() ? DT_NOEND : time_of(stored.front()[*layout.time]));
    settles_key_ = !has_other_inputs_ || first <= timeline.since;
    return settles_key_ || first == DT_NOEND;
}

Vector<Span> Loads::take_staged_spans(Timeline& timeline, Vector<Skip>& skips) const {
    Timeline failed{.key = timeline.key, .since = timeline.since, .news_from = timeline.news_from};
    Vector<Span> staged;
    Vector<Span> others;
    for (Span span : timeline.spans) {
        if (!is_staged(span)) {
            others.push_back(span);
        } else if (!has_date(span)) {
            if (span.error == nullptr) {
                span.error = data_error(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
                                        "its load date is NULL, infinite, or not after 2 January 1900");
            }
            failed.spans.push_back(span);
        } else if (!timeline.has_changed_rows_only || span.from > timeline.news_from) {
            staged.push_back(span);
        }
    }
    skip_failed_spans(failed, skips);
    timeline.spans = std::move(others);
    return staged;
}

int Loads::compare(const Load& a, const Load& b) const {
    if (a.date != b.date) {
        return a.date < b.date ? -1 : 1;
    }
    return layout.ties.empty() ? 0 : compare_ties(a.tie, b.tie);
}

Vector<Load> Loads::loads_in(Vector<Span> spans) const {
    const auto load_of = [&](const Span& span) {
        return Load{date_of(span),
                    layout.ties.empty() ? Cell{0, true} : span.values.front(),
                    record_sources_.of(span.input, span.values),
                    span.committed,
                    span.committed,
                    1,
                    span.values,
                    {}};
    };
    // Of the rows of one commit and one input, a hub or link takes the least record source.
    std::sort(spans.begin(), spans.end(), [&](const Span& a, const Span& b) {
        if (const int order = compare(load_of(a), load_of(b)); order != 0) {
            return order < 0;
        }
        if (a.committed != b.committed || a.input != b.input) {
            return std::pair(a.committed, a.input) < std::pair(b.committed, b.input);
        }
        return std::ranges::lexicographical_compare(pg::bytes_of(load_of(a).record_source.value),
                                                    pg::bytes_of(load_of(b).record_source.value));
    });
    Vector<Load> loads;
    for (const Span& span : spans) {
        if (const Load load = load_of(span); loads.empty() || compare(loads.back(), load) != 0) {
            loads.push_back(load);
        } else {
            loads.back().rows = loads.back().last_committed == span.committed ? loads.back().rows + 1 : 1;
            loads.back().last_committed = span.committed;
        }
    }
    if (!business_time_) {
        return loads;
    }
    Timeline staged{.key = {}, .since = DT_NOBEGIN, .news_from = DT_NOBEGIN, .spans = std::move(spans)};
    Vector<Skip> none;
    const Vector<State> states = business_time_->events(staged, {}, none).states;
    Assert(states.size() == loads.size());
    for (std::size_t i = 0; i < loads.size(); ++i) {
        Load& load = loads[i];
        load.committed = load.last_committed;
        load.values = states[i].values;
        load.record_source = record_sources_.of(0, load.values);
        load.carried = make_cells(carried_.size());
        std::ranges::transform(carried_, load.carried.begin(), [&](std::size_t place) { return load.values[place]; });
    }
    return loads;
}

Load Loads::load_in(Cells row) const {
    return {time_of(row[*layout.time]),
            layout.ties.empty() ? Cell{0, true} : row[layout.ties.front()],
            row[record_source_],
            time_of(row[committed_]),
            time_of(row[last_committed_.value_or(committed_)]),
            rows_ ? DatumGetInt32(row[*rows_].value) : 1,
            {},
            row.last(carried_.size())};
}

// The row that counts may have expired, while others of its load date, or even of its commit, are still there.
Load Loads::merged(const Load& stored, const Load& found) const {
    if (business_time_) {
        return std::pair(stored.committed, stored.rows) > std::pair(found.committed, found.rows) ? stored : found;
    }
    Load load = stored.committed <= found.committed ? stored : found;
    load.last_committed = std::max(stored.last_committed, found.last_committed);
    return load;
}

Rows Loads::rows_of(Cells key, const Vector<Load>& loads) const {
    Rows rows;
    for (const Load& load : loads) {
        const Cells row = rows.emplace_back(layout.new_row());
        std::ranges::copy(key, row.begin());
        if (!layout.ties.empty()) {
            row[layout.ties.front()] = load.tie;
        }
        row[*layout.time] = int64_cell(load.date);
        row[record_source_] = load.record_source;
        row[last_committed_.value_or(committed_)] = int64_cell(load.last_committed);
        row[committed_] = int64_cell(load.committed);
        if (rows_) {
            row[*rows_] = {Int32GetDatum(load.rows), false};
        }
        std::ranges::copy(load.carried, row.last(carried_.size()).begin());
    }
    return rows;
}

// A pass over whole histories finds again whatever was committed from the timeline's start on.
Rows Loads::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) {
    TimestampTz since = timeline.is_recent || !has_other_inputs_ ? needed_from(timeline)
                                                                 : std::min(timeline.since, first_new_date(timeline));
    const Vector<Load> found = loads_in(take_staged_spans(timeline, skips));
    Vector<Load>& loads = *(of_key_ = pg::make<Vector<Load>>());
    const auto* next = found.data();
    const auto* const end = next + found.size();
    for (const Cells row : stored) {
        const Load known = load_in(row);
        if (!timeline.is_recent && known.committed >= std::max(timeline.since, kept_until_)) {
            since = std::min(since, known.date);
            continue;
        }
        for (; next != end && compare(*next, known) < 0; ++next) {
            loads.push_back(*next);
        }
        loads.push_back(next != end && compare(*next, known) == 0 ? merged(known, *next++) : known);
    }
    loads.insert(loads.end(), next, end);
    if (kept_ != Kept::all && loads.size() > 1) {
        loads = Vector<Load>(1, Load(kept_ == Kept::first ? loads.front() : loads.back()));
    }
    timeline.since = since;
    if (!has_other_inputs_ || !loads.empty()) {
        timeline.has_changed_rows_only = timeline.may_follow_forgotten = false;
    }
    return rows_of(stored.empty() ? timeline.key : stored.front().first(layout.key.size()), loads);
}

// A satellite's provenance has the load dates of the source rows, and a link's has their relationships.
Rows Loads::without(const Erasure& erasure, const Rows& stored) {
    Vector<Load>& loads = *(of_key_ = pg::make<Vector<Load>>());
    for (const Cells row : stored) {
        Load load = load_in(layout.copy(row));
        const auto has_row = [&](bool is_forgotten) {
            return std::ranges::any_of(erasure.periods, [&](const Erasure::Period& period) {
                return period.is_forgotten == is_forgotten &&
                       (business_time_
                            ? period.from <= load.date && load.date < period.to
                            : layout.ties.empty() || period.tie.isnull || compare_ties(period.tie, load.tie) == 0);
            });
        };
        if (erasure.is_partial && has_row(true)) {
            load.record_source = record_sources_.after(erasure.values, load.record_source);
            const std::size_t first = layout.columns.size() - carried_.size();
            for (std::size_t i = 0; i < carried_.size(); ++i) {
                load.carried[i].isnull |= contains(erasure.values, layout.name(first + i));
            }
        }
        if (erasure.is_partial || !has_row(true) || (!business_time_ && has_row(false))) {
            loads.push_back(load);
        }
    }
    return stored.empty() ? Rows() : rows_of(stored.front().first(layout.key.size()), loads);
}

} // namespace cdc::model
