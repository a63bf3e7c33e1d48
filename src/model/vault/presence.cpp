#include "model/vault/presence.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "model/base/key_cache.hpp"
#include "model/vault/referrers.hpp"
#include "model/vault/rehash.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// What tells a key's rows apart, if anything does.
String tie_of(const Layout& layout, Cell tie) {
    return layout.ties.empty() || tie.isnull ? String() : pg::from_datum<String>(tie.value);
}

constexpr int no_input = -1;

} // namespace

// A model's rows are right as far as the model is applied. A model that waits to be recomputed has no cursor to say how
// far that is.
void keep_sightings(const catalog::Object& model, Definition& definition) {
    const Oid validity = catalog::find_relation(model.id, validity_role);
    if (validity == InvalidOid) {
        return;
    }
    const pg::RunAs owner(pg::owner_of(validity));
    const Sql last =
        sql("SELECT greatest(max({time}), $1)::timestamptz FROM {table}",
            {{"time", Identifier{definition.housekeeping_name("load_date")}}, {"table", pg::name_of(validity)}});
    const pg::Timestamp applied{catalog::read_cursor(model.id).value_or(catalog::Cursor{}).lsn};
    if (const int64 time = pg::query(last, {applied}).front().get<int64>(0); time != DT_NOEND) {
        const TimestampTz earlier = definition.state.kept_until.value_or(DT_NOBEGIN);
        definition.state.kept_until = std::max(time + 1, earlier);
    }
}

PresenceRules::PresenceRules(const Definition& definition) : noted_(definition.state.kept_until.value_or(DT_NOBEGIN)) {
    layout.only_grows = true;
}

Sightings::Sightings(const Definition& definition, const VaultTimelines& timelines)
    : PresenceRules(definition), timelines_(timelines) {}

void Sightings::finish_layout(const Definition& definition) {
    record_sources_.emplace(timelines_);
    load_date_ = add_load_columns(layout, definition);
    layout.first_seen = load_date_;
    add_ghost(layout, load_date_);
}

RowsNeeded Sightings::needed(const Timeline& timeline) {
    return timeline.has_changed_rows_only && !layout.ties.empty() && loads == nullptr
               ? RowsNeeded{.ties = ties_in(timeline)}
               : RowsNeeded{};
}

Cells Sightings::row_of(Cells key, Cells values, TimestampTz load_date, Cell record_source) const {
    const Cells row = layout.new_row();
    const std::size_t count = timelines_.keying.values.size();
    std::copy_n(values.begin(), count, &row[load_date_ - count]);
    for (std::size_t i = 0; i < layout.key.size(); ++i) {
        row[layout.key[i]] = key[i];
    }
    row[load_date_] = int64_cell(load_date);
    row[load_date_ + 1] = record_source;
    return row;
}

// A load that only its table knows of has the values of the stored row.
Rows Sightings::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) {
    skip_failed_spans(timeline, skips);
    sort_by_start(timeline.spans);
    TreeMap<String, Cells> known;
    TreeMap<String, Cells> wanted;
    for (const Cells row : stored) {
        const bool stays = timeline.has_changed_rows_only || time_of(row[load_date_]) < timeline.since;
        (stays ? wanted : known).emplace(tie_of(layout, row.front()), row);
    }
    TreeMap<String, Cells> first;
    const auto add = [&](const String& tie, Cells values, TimestampTz load_date, Cell record_source) {
        const auto old = known.find(tie);
        const auto other = first.find(tie);
        if (wanted.contains(tie) || (other != first.end() && time_of(other->second[load_date_]) <= load_date) ||
            (values.empty() && old == known.end())) {
            return;
        }
        const std::size_t count = timelines_.keying.values.size();
        const Cells row = row_of(timeline.key, values.empty() ? old->second.subspan(load_date_ - count) : values,
                                 std::max(load_date, timeline.since), record_source);
        // Of two spellings that came in one commit, the one that is stored stays.
        const auto is_same = [&](std::size_t i) { return layout.columns[i].field.same(old->second[i], row[i]); };
        const bool keeps_spelling = is_folded && old != known.end() && is_same(load_date_) && is_same(load_date_ + 1);
        first[tie] = keeps_spelling ? old->second : row;
    };
    for (const Span& span : timeline.spans) {
        if (span.error == nullptr) {
            add(tie_of(layout, span.values.front()), span.values, std::max(span.from, timeline.since),
                record_sources_->of(span.input, span.values));
        }
    }
    if (loads != nullptr) {
        for (const Load& load : loads->of_key()) {
            add(tie_of(layout, load.tie), load.values, load.date, load.record_source);
        }
    }
    wanted.insert(first.begin(), first.end());
    for (const auto& [tie, row] : known) {
        if (const TimestampTz loaded = time_of(row[load_date_]);
            loaded < kept_until() && (!wanted.contains(tie) || loaded <= time_of(wanted[tie][load_date_]))) {
            wanted[tie] = row;
        }
    }
    Rows all;
    for (const auto& [tie, row] : wanted) {
        all.push_back(row);
    }
    return all;
}

// A row goes if no other source row is known to have held its key. The retained history settles that for newer rows.
Rows Sightings::without(const Erasure& erasure, const Rows& stored) {
    erased_ = pg::make<Strings>();
    Rows kept;
    for (const Cells row : stored) {
        const String tie = tie_of(layout, row.front());
        const auto has_span = [&](bool is_forgotten) {
            return std::any_of(erasure.periods.begin(), erasure.periods.end(), [&](const Erasure::Period& period) {
                return period.is_forgotten == is_forgotten && tie_of(layout, period.tie) == tie;
            });
        };
        if (erasure.is_partial) {
            const Cells copy = kept.emplace_back(layout.copy(row));
            copy[load_date_ + 1] =
                has_span(true) ? record_sources_->after(erasure.values, row[load_date_ + 1]) : row[load_date_ + 1];
        } else if ((loads != nullptr || time_of(row[load_date_]) < erasure.history_from) && has_span(true) &&
                   !has_span(false) && !is_referred_to(timelines_.key.table, row.front().value, pg::See::active)) {
            erased_->push_back(tie);
        } else {
            kept.push_back(row);
        }
    }
    return kept;
}

Validity::Validity(const catalog::Object& model, const Definition& definition, const Sightings& sightings)
    : PresenceRules(definition), sightings_(sightings) {
    layout.role = validity_role;
    layout.comment = text("When each row of {} came and went", model.name);
    for (const std::size_t column : sightings.layout.identity()) {
        (contains(sightings.layout.key, column) ? layout.key : layout.ties).push_back(layout.columns.size());
        layout.columns.push_back(sightings.layout.columns[column]);
    }
    layout.time = layout.add_housekeeping(definition, "load_date", TIMESTAMPTZOID);
    for (LayoutColumn& column : layout.columns) {
        column.is_required = column.is_journaled = true;
    }
    is_deleted_ = layout.add_housekeeping(definition, "is_deleted", BOOLOID);
    if (!layout.ties.empty()) {
        layout.indexes.push_back({layout.ties.front(), *layout.time});
    }
}

// Adds a span for each stored period before kept_until(), which any later row of the key ends. These spans outrank the
// sources' own.
void Validity::add_kept_spans(const Rows& stored, Vector<Span>& spans) const {
    const auto start = [&](Cells row) { return time_of(row[*layout.time]); };
    for (auto row = stored.begin(); row != stored.end() && start(*row) < kept_until(); ++row) {
        if (!is_true((*row)[is_deleted_])) {
            const auto next = std::find_if(row, stored.end(), [&](Cells other) { return start(other) > start(*row); });
            spans.push_back({.from = start(*row),
                             .to = std::min(kept_until(), next == stored.end() ? DT_NOEND : start(*next)),
                             .values = row->subspan(tie(), 1),
                             .committed = DT_NOEND});
        }
    }
}

// A key is there from its first load on. A relationship lasts until its driving key's next load date.
void Validity::add_spans_of_loads(Vector<Span>& spans) const {
    const Vector<Load>& all = loads->of_key();
    TimestampTz next = DT_NOEND;
    for (auto load = all.rbegin(); load != all.rend(); ++load) {
        next = load != all.rbegin() && std::prev(load)->date > load->date ? std::prev(load)->date : next;
        const Cells tie = make_cells(1);
        tie.front() = load->tie;
        spans.push_back({.from = load->date, .to = next, .values = tie, .committed = load->last_committed});
    }
}

RowsNeeded Validity::needed(const Timeline& timeline) {
    return loads != nullptr ? RowsNeeded{loads->needed_from(timeline)} : Rules::needed(timeline);
}

// The row that was open at an instant; empty if none was.
Cells Validity::open_row(const Rows& stored, TimestampTz instant) const {
    Cells open;
    TimestampTz time = DT_NOBEGIN;
    for (const Cells row : stored) {
        if (const TimestampTz own = time_of(row[*layout.time]); own <= instant) {
            open = is_true(row[is_deleted_]) ? (own == time ? open : Cells()) : row;
            time = own;
        }
    }
    return open;
}

// A span that stands in for the source rows that didn't change. It lasts until a changed source row that held the open
// row goes.
std::optional<Span> Validity::span_of_open_row(const Timeline& timeline, const Rows& stored) const {
    const Cells open = open_row(stored, timeline.since);
    if (open.empty() || !timeline.has_changed_rows_only || timeline.has_standing_row) {
        return std::nullopt;
    }
    Span held{.from = timeline.since, .to = DT_NOEND, .values = open.subspan(tie(), 1), .committed = timeline.since};
    for (const Span& span : timeline.spans) {
        if (span.error == nullptr && span.from <= timeline.since &&
            tie_of(layout, span.values.front()) == tie_of(layout, open[tie()])) {
            held.to = std::min(held.to, span.to);
        }
    }
    return held;
}

// From the end of span_of_open_row() on, a changed source row must hold the key. With a tie, that row must also outrank
// all unchanged rows.
bool Validity::can_continue(const Timeline& timeline, const Rows& stored) {
    if (loads != nullptr && loads->settle_key()) {
        return true;
    }
    const Cells open = open_row(stored, timeline.since);
    open_ties_.before = open.empty() ? std::nullopt : std::optional(open[tie()]);
    const std::optional<Span> held = span_of_open_row(timeline, stored);
    TimestampTz covered = held ? held->to : DT_NOEND;
    for (const Span& span : timeline.spans) {
        if (span.error == nullptr && span.from <= covered && (layout.ties.empty() || span.committed > timeline.since)) {
            covered = std::max(covered, span.to);
        }
    }
    return covered == DT_NOEND && timeline.since >= kept_until();
}

// A link row that a forgotten source row had made the winner stays so until the key's next change.
std::optional<Span> Validity::span_of_forgotten_row(const Timeline& timeline, const Rows& stored) const {
    const Cells open =
        timeline.may_follow_forgotten && !layout.ties.empty() ? open_row(stored, timeline.since) : Cells();
    if (open.empty()) {
        return std::nullopt;
    }
    Span held{.from = timeline.since, .to = DT_NOEND, .values = open.subspan(tie(), 1), .committed = DT_NOEND};
    for (const Span& span : timeline.spans) {
        held.to = std::min(held.to, span.from > timeline.since ? span.from : span.to);
    }
    return held;
}

// The stand-in spans are removed again at the end, since the holders count source rows.
Rows Validity::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) {
    Vector<Span> stand_ins;
    if (loads == nullptr || layout.ties.empty()) {
        add_kept_spans(stored, stand_ins);
    }
    if (loads != nullptr) {
        add_spans_of_loads(stand_ins);
    }
    for (const std::optional<Span>& held :
         {span_of_open_row(timeline, stored), span_of_forgotten_row(timeline, stored)}) {
        if (held) {
            stand_ins.push_back(*held);
        }
    }
    for (const Span& span : stand_ins) {
        timeline.spans.emplace_back(span).input = no_input;
    }
    const Cells open_before = open_row(stored, DT_NOEND);
    open_ties_ = {.before = open_before.empty() ? std::nullopt : std::optional(open_before[tie()])};
    Rows wanted = layout.rows_before(stored, timeline.since);
    const Cells open_at_start = open_row(wanted, DT_NOEND);
    std::optional<Cell> open = open_at_start.empty() ? std::nullopt : std::optional(open_at_start[tie()]);
    const auto add = [&](TimestampTz time, Cell which, bool is_deleted) {
        const Cells row = wanted.emplace_back(layout.new_row());
        row[tie()] = which;
        std::copy(timeline.key.begin(), timeline.key.end(), row.begin());
        row[*layout.time] = int64_cell(time);
        row[is_deleted_] = bool_cell(is_deleted);
    };
    const auto ranks_lower = [&](const Span* a, const Span* b) {
        return a->committed != b->committed || layout.ties.empty()
                   ? a->committed < b->committed
                   : tie_of(layout, a->values.front()) < tie_of(layout, b->values.front());
    };
    Vector<const Span*> begun; // a heap, with the highest rank on top
    std::size_t next = 0;
    sweep(timeline, [&](TimestampTz from, TimestampTz /*to*/, ActiveSpans active) {
        for (; next < timeline.spans.size() && timeline.spans[next].from <= from; ++next) {
            if (timeline.spans[next].error == nullptr) {
                begun.push_back(&timeline.spans[next]);
                std::push_heap(begun.begin(), begun.end(), ranks_lower);
            }
        }
        for (; !begun.empty() && begun.front()->to <= from; begun.pop_back()) {
            std::pop_heap(begun.begin(), begun.end(), ranks_lower);
        }
        const Span* winner = begun.empty() ? nullptr : begun.front();
        const bool stays = winner == nullptr ? !active.empty()
                                             : open && tie_of(layout, *open) == tie_of(layout, winner->values.front());
        if (stays) {
            return;
        }
        if (open) {
            add(from, *open, true);
        }
        open = winner == nullptr ? std::nullopt : std::optional(winner->values.front());
        if (open) {
            add(from, *open, false);
        }
    });
    open_ties_.now = open;
    timeline.spans.erase(std::remove_if(timeline.spans.begin(), timeline.spans.end(),
                                        [](const Span& span) { return span.input == no_input; }),
                         timeline.spans.end());
    return wanted;
}

Rows Validity::without(const Erasure& erasure, const Rows& stored) {
    if (loads != nullptr && !layout.ties.empty() && !erasure.is_partial && !stored.empty()) {
        Timeline timeline{.key = stored.front().first(layout.key.size()), .since = DT_NOBEGIN, .news_from = DT_NOBEGIN};
        Vector<Skip> none;
        return rows(timeline, {}, none);
    }
    Rows kept;
    std::copy_if(stored.begin(), stored.end(), std::back_inserter(kept),
                 [&](Cells row) { return !sightings_.has_erased(tie_of(layout, row[tie()])); });
    return kept;
}

PresenceDesign::PresenceDesign(const Definition& definition, VaultTimelines& timelines, Sightings& sightings)
    : timelines_(timelines), sightings_(sightings) {
    const VaultTable& table = timelines.key.table;
    auto* validity = pg::make<Validity>(table.object, definition, sightings);
    sightings.layout.comment = text("A {} that pg_cdc keeps", table.object.kind);
    sightings.is_folded = is_automatedv(table.profile());
    timelines.needs_only_presence = sightings.layout.ties.empty() && !table.has_load_dates();
    stages.push_back({&timelines, {&sightings, validity}});
    if (table.has_load_dates()) {
        auto* loads = pg::make<Loads>(table.object, definition, timelines, sightings.layout);
        sightings.loads = validity->loads = loads;
        stages.front().tables.insert(stages.front().tables.begin(), loads);
    }
    if (timelines.may_displace()) {
        holders_ = pg::make<Holders>(table.object, sightings.layout, validity->open_ties(),
                                     timelines.forgotten_through() != no_lsn);
        stages.front().tables.push_back(holders_);
    }
    // Without a filter, the query itself passes over a key that an older row holds.
    const auto shares_keys = [&](const Projection* input) { return !timelines.keying.covers_row_key(*input); };
    if (timelines.may_displace() || (timelines.needs_only_presence && timelines.can_fail() &&
                                     std::any_of(timelines.inputs.begin(), timelines.inputs.end(), shares_keys))) {
        timelines.abridges_to_changed_rows = timelines.starts_before_change = timelines.needs_one_standing_row = true;
    }
    sources = &timelines;
    traced_value = sightings.layout.ties.empty() ? std::nullopt : std::optional<std::size_t>(0);
}

bool PresenceDesign::learn(ModelState& state) const {
    if (holders_ != nullptr) {
        holders_->note_displaced(state);
    } else {
        state.displaced_rows.reset();
    }
    return false;
}

bool PresenceDesign::rehash() const {
    return rehash_keys(timelines_.key);
}

// Only a hub with a sequence is unique on its business key. If its values don't convert, retyping raises the error.
bool PresenceDesign::merge_for_new_types() const {
    bool has_merged = false;
    return timelines_.key.table.has_sequence() && pg::attempt([&] { has_merged = rehash(); }) == nullptr && has_merged;
}

} // namespace cdc::model
