#include "model/vault/holders.hpp"

#include "model/base/key_cache.hpp"

namespace cdc::model {

Vector<Cell> ties_in(const Timeline& timeline) {
    Vector<Cell> ties;
    for (const Span& span : timeline.spans) {
        if (span.error == nullptr) {
            ties.push_back(span.values.front());
        }
    }
    return ties;
}

Holders::Holders(const catalog::Object& model, const Layout& link, const OpenTies& open_ties, bool has_forgotten_rows)
    : open_ties_(open_ties), has_forgotten_rows_(has_forgotten_rows) {
    layout.role = "holders";
    layout.comment = text("Internal: how many source rows have each relationship of {}", model.name);
    layout.fill_factor = 90;
    for (const std::size_t column : link.identity()) {
        (contains(link.key, column) ? layout.key : layout.ties).push_back(layout.columns.size());
        layout.columns.emplace_back(link.columns[column]).is_required = true;
    }
    count_ = layout.columns.size();
    layout.columns.push_back({{"hdr__rows", {INT8OID}}});
}

void Holders::open(const Extent& extent) {
    counts_all_ = extent.is_everything();
    keeps_counts_ = extent.is_check && has_forgotten_rows_;
    displaced_ = 0;
}

RowsNeeded Holders::needed(const Timeline& timeline) {
    if (!timeline.has_changed_rows_only) {
        return {};
    }
    Vector<Cell> ties = ties_in(timeline);
    if (open_ties_.before) {
        ties.push_back(*open_ties_.before);
    }
    return {.ties = std::move(ties)};
}

int64 Holders::displaced_among(const Rows& rows, const std::optional<Cell>& open) const {
    const std::size_t tie = layout.ties.front();
    int64 displaced = 0;
    for (const Cells row : rows) {
        displaced += open && layout.columns[tie].field.same(row[tie], *open) ? 0 : DatumGetInt64(row[count_].value);
    }
    return displaced;
}

// A relationship that wasn't read was displaced before, and still is.
Rows Holders::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) {
    const std::size_t tie = layout.ties.front();
    TreeMap<String, Cells> by_tie;
    const auto add = [&](Cell link_key, int64 count) {
        Cells& row = by_tie[pg::from_datum<String>(link_key.value)];
        if (row.empty()) {
            row = layout.new_row();
            std::copy(timeline.key.begin(), timeline.key.end(), row.begin());
            row[tie] = link_key;
            row[count_] = int64_cell(0);
        }
        row[count_] = int64_cell(DatumGetInt64(row[count_].value) + count);
    };
    for (const Cells row : timeline.has_changed_rows_only ? stored : Rows()) {
        add(row[tie], DatumGetInt64(row[count_].value));
    }
    for (const Span& span : timeline.spans) {
        if (span.error == nullptr) {
            const bool was_counted = timeline.has_changed_rows_only && span.from <= timeline.since;
            add(span.values.front(), (span.to == DT_NOEND ? 1 : 0) - (was_counted ? 1 : 0));
        }
    }
    Rows wanted;
    for (const auto& [link_key, row] : by_tie) {
        if (DatumGetInt64(row[count_].value) > 0) {
            wanted.push_back(row);
        }
    }
    displaced_ +=
        displaced_among(wanted, open_ties_.now) - (counts_all_ ? 0 : displaced_among(stored, open_ties_.before));
    return keeps_counts_ ? stored : wanted;
}

void Holders::note_displaced(ModelState& state) const {
    state.displaced_rows = std::max((counts_all_ ? 0 : state.displaced_rows.value_or(0)) + displaced_, int64{0});
}

} // namespace cdc::model
