#include "store/audit/known_changes.hpp"

#include "core/mask.hpp"
#include "store/schema/gaps.hpp"

namespace cdc::store::audit {

KnownChanges::KnownChanges(const catalog::Instance& instance)
    : column_count_(static_cast<int>(instance.columns.size())) {
    for (const Gap& gap : gaps_of(instance.id)) {
        if (gap.ordinal == Gap::whole_table) {
            continue;
        }
        LateColumn late{{gap.ordinal}, gap.ended};
        for (const catalog::StoredColumn& column : instance.columns) {
            if (column.misfit_of == gap.ordinal || column.original_of == gap.ordinal) {
                late.ordinals.push_back(column.ordinal);
            }
        }
        late_columns_.push_back(std::move(late));
    }
}

// An update's old row may have expired, and then only its time tells.
bool KnownChanges::is_unknown(const LateColumn& column, const RowState& row) {
    return row.held_until() <= column.gap_end &&
           (!row || std::ranges::all_of(column.ordinals, [&](int ordinal) { return row.image.nulls[ordinal - 1]; }));
}

std::optional<Entry> KnownChanges::of(const Entry& entry) const {
    if (late_columns_.empty() || !entry.is_compared || entry.operation != capture::operation::update ||
        entry.mask.isnull) {
        return entry;
    }
    const RowState before = entry.before ? entry.before : RowState{.known_at = entry.time};
    Set<int> unknown;
    for (const LateColumn& column : late_columns_) {
        if (is_unknown(column, before) || is_unknown(column, entry.after)) {
            unknown.insert(column.ordinals.begin(), column.ordinals.end());
        }
    }
    if (unknown.empty()) {
        return entry;
    }
    Entry known = entry;
    known.mask.value = pg::zeroed_bytea(mask::size_for(column_count_));
    bool has_changed = false;
    for (int ordinal = 1; ordinal <= column_count_; ++ordinal) {
        if (mask::test(pg::bytes_of(entry.mask.value), ordinal) && !unknown.contains(ordinal)) {
            mask::set(pg::bytes_of(known.mask.value), ordinal);
            has_changed = true;
        }
    }
    return has_changed ? std::optional(known) : std::nullopt;
}

} // namespace cdc::store::audit
