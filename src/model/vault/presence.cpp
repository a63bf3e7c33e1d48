#include "model/vault/presence.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "model/engine/left_out.hpp"
#include "model/vault/rehash.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// What tells a key's rows apart, if anything does.
String tie_of(const Layout& layout, Cell tie) {
    return layout.ties.empty() || tie.isnull ? String() : pg::from_datum<String>(tie.value);
}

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
    : PresenceRules(definition), table_(timelines.key.table) {
    for (const Projection* input : timelines.inputs) {
        labels_.push_back({pg::Value(input->input().label).datum, false});
    }
}

void Sightings::finish_layout(const Definition& definition) {
    load_date_ = add_load_columns(layout, definition);
    layout.first_seen = load_date_;
    add_ghost(layout, load_date_);
}

Rows Sightings::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) {
    skip_failed_spans(timeline, skips);
    sort_by_start(timeline.spans);
    Map<String, Cells> known;
    Map<String, Cells> wanted;
    for (const Cells row : stored) {
        (time_of(row[load_date_]) < timeline.since ? wanted : known).emplace(tie_of(layout, row.front()), row);
    }
    for (const Span& span : timeline.spans) {
        const String tie = span.error == nullptr ? tie_of(layout, span.values.front()) : String();
        if (span.error != nullptr || wanted.contains(tie)) {
            continue;
        }
        const Cells row = layout.new_row();
        std::copy(span.values.begin(), span.values.end(), &row[load_date_ - span.values.size()]);
        for (std::size_t i = 0; i < layout.key.size(); ++i) {
            row[layout.key[i]] = timeline.key[i];
        }
        row[load_date_] = int64_cell(std::max(span.from, timeline.since));
        row[load_date_ + 1] = labels_[span.input];
        // Of two spellings that came in one commit, the one that is stored stays.
        const auto old = known.find(tie);
        const auto is_same = [&](std::size_t i) { return layout.columns[i].field.same(old->second[i], row[i]); };
        const bool keeps_spelling = is_folded && old != known.end() && is_same(load_date_) && is_same(load_date_ + 1);
        wanted.emplace(tie, keeps_spelling ? old->second : row);
    }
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

bool Sightings::is_referred_to(Cell key) const {
    const Vector<Referrer> referrers = referrers_of(table_);
    return std::any_of(referrers.begin(), referrers.end(), [&](const Referrer& referrer) {
        const pg::RunAs owner(catalog::owner_of(referrer.table.object));
        return pg::execute(sql("SELECT FROM {table} WHERE {column} = $1 LIMIT 1",
                               {{"table", referrer.table.table()}, {"column", Identifier{referrer.column}}}),
                           {{table_.key_type().type, key.value}}, {.see = pg::See::active}) > 0;
    });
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
        if (time_of(row[load_date_]) < erasure.history_from && has_span(true) && !has_span(false) &&
            !is_referred_to(row.front())) {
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

// Any later row of the key ends a period. These outrank the sources' own.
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

void Validity::open(const Extent& extent) {
    PresenceRules::open(extent);
    extent_ = extent;
    displaced_ = 0;
}

Rows Validity::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) {
    add_kept_spans(stored, timeline.spans);
    Rows wanted = layout.rows_before(stored, timeline.since);
    std::optional<Cell> open;
    for (const Cells row : wanted) {
        open = is_true(row[is_deleted_]) ? open : row[tie()];
    }
    const auto add = [&](TimestampTz time, Cell which, bool is_deleted) {
        const Cells row = wanted.emplace_back(layout.new_row());
        row[tie()] = which;
        std::copy(timeline.key.begin(), timeline.key.end(), row.begin());
        row[*layout.time] = int64_cell(time);
        row[is_deleted_] = bool_cell(is_deleted);
    };
    const auto rank = [&](const Span* span) {
        return span->error != nullptr ? std::pair(DT_NOBEGIN, String())
                                      : std::pair(span->committed, tie_of(layout, span->values.front()));
    };
    sweep(timeline, [&](TimestampTz from, TimestampTz to, ActiveSpans active) {
        const auto found =
            layout.ties.empty()
                ? std::find_if(active.begin(), active.end(), [](const Span* span) { return span->error == nullptr; })
                : std::max_element(active.begin(), active.end(),
                                   [&](const Span* a, const Span* b) { return rank(a) < rank(b); });
        const Span* winner = found == active.end() || (*found)->error != nullptr ? nullptr : *found;
        if (winner != nullptr && !layout.ties.empty()) {
            const auto is_displaced = [&](const Span* span) {
                return span->error == nullptr && span->committed != DT_NOEND &&
                       rank(span).second != rank(winner).second;
            };
            const int weight = (to == DT_NOEND ? 1 : 0) - (from == timeline.since && extent_.changed_after ? 1 : 0);
            displaced_ += weight == 0 ? 0 : weight * std::count_if(active.begin(), active.end(), is_displaced);
        }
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
    return wanted;
}

Rows Validity::without(const Erasure& /*erasure*/, const Rows& stored) {
    Rows kept;
    std::copy_if(stored.begin(), stored.end(), std::back_inserter(kept),
                 [&](Cells row) { return !sightings_.has_erased(tie_of(layout, row[tie()])); });
    return kept;
}

void Validity::note_displaced(ModelState& state) const {
    if (extent_.forgets_in == 0) {
        const int64 before = extent_.changed_after ? state.displaced_rows.value_or(0) : 0;
        state.displaced_rows = std::max(before + displaced_, int64{0});
    }
}

PresenceDesign::PresenceDesign(const Definition& definition, VaultTimelines& timelines, Sightings& sightings)
    : timelines_(timelines), sightings_(sightings),
      validity_(pg::make<Validity>(timelines.key.table.object, definition, sightings)) {
    const VaultTable& table = timelines.key.table;
    sightings.layout.comment = text("A {} that pg_cdc keeps", table.object.kind);
    sightings.is_folded = table.profile() == HashProfile::automatedv;
    timelines.needs_only_presence = sightings.layout.ties.empty();
    stages.push_back({&timelines, {&sightings, validity_}});
    sources = &timelines;
    traced_value = sightings.layout.ties.empty() ? std::nullopt : std::optional<std::size_t>(0);
}

bool PresenceDesign::learn(ModelState& state) const {
    if (timelines_.may_displace()) {
        validity_->note_displaced(state);
    } else {
        state.displaced_rows.reset();
    }
    return false;
}

bool PresenceDesign::rehash() const {
    return rehash_keys(timelines_.key);
}

// Only a hub with a sequence is unique on its business key. Where its values don't convert, retyping says so.
bool PresenceDesign::merge_for_new_types() const {
    bool has_merged = false;
    return timelines_.key.table.has_sequence() && pg::attempt([&] { has_merged = rehash(); }) == nullptr && has_merged;
}

} // namespace cdc::model
