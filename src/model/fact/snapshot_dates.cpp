#include "model/fact/snapshot_dates.hpp"

#include "catalog/cursor.hpp"
#include "model/base/every.hpp"
#include "pg/memory.hpp"

namespace cdc::model {

// History expires only up to the first change that the fact has yet to read. So the versions of a new date are all
// there, even if the date is before the start.
SnapshotDates::SnapshotDates(const catalog::Object& fact, const Definition& definition, const Origin& source,
                             const Extent& extent, TimestampTz start)
    : fact_(fact), settings_(definition.settings), source_(source), extent_(extent), start_(start) {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(fact.id, GetActiveSnapshot());
    if (!cursor) {
        load(start_);
        return;
    }
    start_ = std::min(start_, cursor->lsn + 1);
    if (extent.changed_after && definition.state.next_run > extent.through) {
        next_ = *definition.state.next_run;
        loaded_from_ = extent.through + 1;
        return;
    }
    load(cursor->lsn + 1);
    first_new_ = dates_.empty() ? std::nullopt : std::optional(dates_.front());
}

// A table of the vault doesn't say when its history begins.
void SnapshotDates::load(TimestampTz since) {
    const pg::InContext keep(memory_);
    TimestampTz first = std::max(since, start_);
    if (since <= start_ && source_.object.is_model()) {
        const Sql earliest = sql("SELECT min(hdr__from)::timestamptz FROM ({versions}) s WHERE isfinite(hdr__from)",
                                 {{"versions", source_.versions(extent_)}});
        first = std::max(
            first, pg::query(earliest, {}, {.see = pg::See::active}).front().optional<int64>(0).value_or(DT_NOEND));
    }
    first = std::min(first, extent_.through + 1);
    RegularDates found = regular_dates(fact_, settings_, first - 1, extent_.through);
    dates_.assign(std::lower_bound(found.dates.begin(), found.dates.end(), first), found.dates.end());
    next_ = found.next.value_or(DT_NOEND);
    loaded_from_ = since <= start_ ? DT_NOBEGIN : since;
}

// Late changes ask for ever earlier dates, so each load goes twice as far back as it must.
std::span<const TimestampTz> SnapshotDates::from(TimestampTz since) {
    if (since < loaded_from_) {
        load(since <= start_ || extent_.is_everything() ? start_ : since - (extent_.through + 1 - since));
    }
    const std::span<const TimestampTz> all(dates_.data(), dates_.size());
    return {std::ranges::lower_bound(all, since), all.end()};
}

bool has_expired_snapshots(const catalog::Object& fact) {
    const Definition definition = Definition::of(fact);
    if (!definition.settings.every) {
        return false;
    }
    const pg::LatestSnapshot snapshot;
    return std::ranges::any_of(definition.inputs.front().tables, [](const Reading& table) {
        const std::optional<catalog::Object> source = catalog::find_object(table.source);
        return source && origin_of(*source).has_expired();
    });
}

} // namespace cdc::model
