#include "store/live/change_ends.hpp"

#include "catalog/cursor.hpp"

namespace cdc::store {

ChangeEnds::ChangeEnds(const catalog::Instance& instance, const Selection& selection, const KeyFilter* filter)
    : instance_(instance), selection_(selection), keys_(instance) {
    note_keys(filter);
    if (!is_empty()) {
        selection_.range = {.after = first_ - 1};
        selection_.commits = nullptr;
        skip_versioned_changes();
    }
}

void ChangeEnds::note_keys(const KeyFilter* filter) {
    const capture::ChangeLayout layout(instance_, pg::OpenRelation(instance_.change_table, AccessShareLock));
    const Vector<int> key_indexes = instance_.key_indexes();
    const capture::Image key = capture::Image::allocate(instance_.columns.size());
    scan_changes(instance_, layout, selection_, [&](TupleTableSlot* row, const Commit& commit) {
        for (const int i : key_indexes) {
            key.values[i] = slot_getattr(row, layout.values[i] + 1, &key.nulls[i]);
        }
        if (filter == nullptr || (*filter)(key)) {
            keys_.add(key);
            first_ = std::min(first_, commit.lsn);
            last_ = std::max(last_, commit.lsn);
        }
    });
}

void ChangeEnds::skip_versioned_changes() {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance_.id, selection_.snapshot);
    if (!cursor || !instance_.keeps_history()) {
        return;
    }
    const capture::Range versioned{std::max({last_, cursor->unversioned_lsn, cursor->history_from}), cursor->lsn};
    if (versioned.after >= versioned.through) {
        return;
    }
    const pg::OpenRelation prior(instance_.prior_table, AccessShareLock);
    prior_from_ = pg::require_column(prior, column_name(Header::from), TIMESTAMPTZOID);
    prior_to_ = pg::require_column(prior, column_name(Header::to), TIMESTAMPTZOID);
    Vector<int> positions;
    for (const pg::Column& column : instance_.key()) {
        positions.push_back(pg::require_column(prior, column.name, column.type.type));
    }
    positions.push_back(prior_to_);
    if (const Oid index = pg::find_index(prior, {positions.data(), positions.size()}); index != InvalidOid) {
        prior_.emplace(instance_.prior_table, index, selection_.snapshot);
        current_.emplace(instance_, selection_.snapshot);
        selection_.skipped = versioned;
    }
}

// The start of the key's first version among the skipped changes.
TimestampTz ChangeEnds::next_version(const capture::Image& key) {
    const TimestampTz after = selection_.skipped.after;
    Vector<pg::Bound> bounds;
    for (const int i : instance_.key_indexes()) {
        bounds.push_back({static_cast<int>(bounds.size()), BTEqualStrategyNumber, key.values[i]});
    }
    bounds.push_back({static_cast<int>(bounds.size()), BTGreaterStrategyNumber, TimestampTzGetDatum(after)});
    prior_->seek({bounds.data(), bounds.size()});
    if (prior_->next()) {
        const auto from = prior_->row().get<int64>(prior_from_);
        return from > after ? from : prior_->row().get<int64>(prior_to_);
    }
    const std::optional<Version> open = current_->find(key);
    return open && open->from() > after ? open->from() : DT_NOEND;
}

TimestampTz ChangeEnds::end_of(const Change& change, const Commit* next) {
    const TimestampTz read = next == nullptr ? DT_NOEND : next->time;
    const bool spans_skipped = prior_ && change.commit.lsn <= selection_.skipped.after &&
                               (next == nullptr || next->lsn > selection_.skipped.through);
    return spans_skipped ? std::min(next_version(change.image()), read) : read;
}

} // namespace cdc::store
