// The dates of a periodic snapshot fact during one pass. A date is taken by the first apply whose LSN reaches it, since
// no commit of this server can come before it then. So the fact has the dates up to its cursor.
#pragma once

#include "model/base/definition.hpp"
#include "model/input/origin.hpp"

namespace cdc::model {

class SnapshotDates {
public:
    // `start` is that of the retained history.
    SnapshotDates(const catalog::Object& fact, const Definition& definition, const Origin& source, const Extent& extent,
                  TimestampTz start);

    // The first date that this pass takes anew, and the first that it leaves to a later one.
    std::optional<TimestampTz> first_new() const { return first_new_; }
    TimestampTz next() const { return next_; }

    // The dates of the pass from an instant on.
    std::span<const TimestampTz> from(TimestampTz since);

private:
    void load(TimestampTz since);

    const catalog::Object& fact_;
    const Settings& settings_;
    const Origin& source_;
    Extent extent_;
    TimestampTz start_;
    MemoryContext memory_ = CurrentMemoryContext;
    Vector<TimestampTz> dates_;
    TimestampTz loaded_from_ = DT_NOEND;
    std::optional<TimestampTz> first_new_;
    TimestampTz next_ = DT_NOEND;
};

// Whether a fact may have snapshots that are older than the retained history.
bool has_expired_snapshots(const catalog::Object& fact);

} // namespace cdc::model
