// The timelines of a fact, whose values may depend on a snapshot's date and on milestones. Those are known only once
// all of a key's versions have been read, so the versions are projected afterwards. A fact without either passes
// through.
#pragma once

#include "model/fact/milestones.hpp"
#include "model/fact/snapshot_dates.hpp"

namespace cdc::model {

class TimedTimelines : public InputTimelines {
public:
    // The rules that must come before the fact's own in its stage; null without milestones.
    Milestones* milestones() const { return milestones_; }
    bool has_snapshots() const { return definition_.settings.every.has_value(); }

    // Turns the versions into spans. In a snapshot fact there is one for each date at which the key is live.
    void project(Timeline& timeline) const;

    void learn(ModelState& state) const;

protected:
    TimedTimelines(const catalog::Object& model, const Definition& definition, const Vector<Projection*>& projections);
    ~TimedTimelines() = default;

    // Called once the keying is complete.
    void prepare_times();

    Vector<Sql> changed_keys(const Extent& extent) const override;
    std::optional<Sql> query(const Extent& extent, const Sql& stored_keys, OnError on_error) override;
    void complete(Timeline& timeline) const override;

    const catalog::Object& model_;
    const Definition& definition_;

private:
    bool has_late_lookups(const Extent& extent) const;
    Vector<Sql> keys_live_from(TimestampTz date, const Extent& extent) const;
    void require_forgettable(const Extent& extent) const;
    void project_at(TimestampTz instant, const Span& piece, Vector<Span>& spans) const;
    void add_snapshots(const Span& version, std::span<const TimestampTz> dates, Vector<Span>& spans) const;
    void add_pieces(const Span& version, TimestampTz since, Vector<Span>& spans) const;

    Milestones* milestones_ = nullptr;
    Columns milestone_fields_; // among the source fields
    std::optional<std::size_t> date_field_;
    SnapshotDates* dates_ = nullptr; // of the pass at hand
    TimestampTz start_ = DT_NOBEGIN;
    MemoryContext memory_ = CurrentMemoryContext;
};

// The rows of a key in a snapshot fact, from a projected timeline. A date at which the data is bad has no row. One for
// which the store lacks a value keeps the stored row, unless that value is being erased.
Rows snapshot_rows(const Layout& layout, const Timeline& timeline, const Rows& stored, bool erases_values,
                   FunctionRef<Cells(Cells values)> row_of, Vector<Skip>& skips);

} // namespace cdc::model
