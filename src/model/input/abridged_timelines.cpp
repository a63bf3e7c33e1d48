// The part of InputTimelines that marks a timeline as abridged, and reads more of its key on demand.
#include "model/input/input_timelines.hpp"

#include "pg/memory.hpp"

namespace cdc::model {

// The last instant that the stored rows may have been made from. One table's changes come in the order of their times,
// but the changes of several tables do so only if one clock gave the times. The vault is read as far as it has come.
TimestampTz InputTimelines::settled_until(const Extent& extent) const {
    // The rows of a forgotten partition have gone without a change.
    if (const bool shares_keys = inputs.size() > 1 || !keying.covers_row_key(*inputs.front());
        shares_keys && forgotten_through() != no_lsn) {
        return DT_NOEND;
    }
    const Vector<const Origin*> all = origins();
    if (all.size() == 1 && !all.front()->object.is_model()) {
        return DT_NOBEGIN;
    }
    if (!std::all_of(all.begin(), all.end(), [](const Origin* each) { return each->has_local_times(); })) {
        return DT_NOEND;
    }
    return std::max(extent.changed_after.value_or(DT_NOEND), inputs.front()->state().read_until.value_or(DT_NOBEGIN));
}

void InputTimelines::begin(Timeline& timeline, const pg::Row& row, int first) const {
    if (abridges()) {
        timeline.business_key = copy_cells(group_fields_, row, first + 2);
        timeline.is_abridged = true;
        timeline.has_changed_rows_only = abridges_to_changed_rows;
        timeline.is_appended = timeline.news_from > pass_->start &&
                               timeline.news_from + (starts_before_change ? 1 : 0) > pass_->settled_until;
    }
}

void InputTimelines::complete(Timeline& timeline) const {
    if (timeline.is_abridged) {
        sort_by_start(timeline.spans);
    }
}

// Adds the rows of a query for one key.
void InputTimelines::probe(const pg::PreparedQuery*& query, FunctionRef<Sql()> text, Timeline& timeline,
                           FunctionRef<bool()> is_enough) {
    if (query == nullptr) {
        const pg::InContext keep(pass_->memory);
        Vector<Oid> types;
        for (const Field& part : group_fields_) {
            types.push_back(part.type.type);
        }
        types.push_back(TIMESTAMPTZOID);
        query = pg::make<pg::PreparedQuery>(text(), types, pg::See::active);
    }
    const Cells parameters = make_cells(group_fields_.size() + 1);
    std::copy(timeline.business_key.begin(), timeline.business_key.end(), parameters.begin());
    parameters.back() = int64_cell(timeline.news_from);
    const auto headers = static_cast<int>(keying.stored_key.size());
    query->run(parameters, [&](const pg::Row& row) {
        add(timeline, row.get<int64>(headers + from_header), row, headers + header_count);
        return !is_enough();
    });
}

bool InputTimelines::read_in_full(Timeline& timeline) {
    timeline = {.key = timeline.key,
                .since = reads_all_history ? pass_->start : timeline.news_from,
                .news_from = timeline.news_from,
                .business_key = timeline.business_key};
    probe(
        pass_->whole_key, [&] { return spans(pass_->extent, reads_all_history).one_key(); }, timeline,
        [] { return false; });
    timeline.may_follow_forgotten = starts_before_change && pass_->settled_until == DT_NOEND &&
                                    timeline.since > pass_->start && forgotten_through() != no_lsn;
    const bool is_known = pass_over_forgotten(timeline);
    complete(timeline);
    return is_known;
}

// A row that fails makes its key a problem, and such a key is read in full.
bool InputTimelines::extend(Timeline& timeline) {
    if (!needs_one_standing_row || timeline.has_standing_row) {
        return read_in_full(timeline);
    }
    const std::size_t count = timeline.spans.size();
    const auto has_one = [&] {
        if (timeline.spans.size() > count && timeline.spans.back().error != nullptr) {
            timeline.spans.pop_back();
        }
        return timeline.spans.size() > count;
    };
    probe(
        pass_->standing_rows, [&] { return spans(pass_->extent).standing_rows(!needs_only_presence); }, timeline,
        has_one);
    timeline.has_standing_row = true;
    complete(timeline);
    return true;
}

} // namespace cdc::model
