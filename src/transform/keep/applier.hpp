// One apply of a transform: restating its past where that is called for, and then going on from there.
#pragma once

#include "model/base/model.hpp"
#include "transform/keep/history_rewriter.hpp"
#include "transform/keep/bound.hpp"
#include "transform/keep/result_table.hpp"

namespace cdc::transform {

// Whether a transform's rows are still those of an earlier query.
bool awaits_redefinition(const catalog::Object& transform, const Progress& progress);

class Applier {
public:
    explicit Applier(const catalog::Object& transform);

    const ResolvedQuery& query() const { return query_; }
    const ResultShape& shape() const { return shape_; }

    // The first instant that can be computed.
    TimestampTz first_instant() const;

    // Has restating tell `visit` of each key that it rewrites, in their order, in place of telling the feed.
    void report_to(FunctionRef<void(const RewrittenKey&)> visit) { report_ = visit; }

    // Has apply() restate from an instant on, before which the inputs are as they were.
    void restate_from(TimestampTz instant) { wrong_from_ = std::min(wrong_from_, instant); }

    // Does the work of apply() in keep.hpp. Call it only once for each Applier.
    model::Outcome apply(std::optional<Lsn> from, Lsn through);

private:
    bool is_redefined() const;
    void prepare_tables();
    TimestampTz earliest_change(const ApplyBound& bound, Lsn known) const;
    void evaluate_past(Events& events, TimestampTz first, TimestampTz last);
    void evaluate_period(Events& events, Period period);
    TimestampTz restating_start(TimestampTz last);
    void restate(TimestampTz last, Lsn position);
    void rewrite_history(Events& events, TimestampTz first, Lsn position);
    void advance(const ApplyBound& bound, Lsn position, Lsn through);
    void write(const Events& events, FunctionRef<void(BadKeys&, ResultTable&)> fill);
    std::optional<TimestampTz> next_instant() const;
    void save_state() const;

    catalog::Object transform_;
    Definition definition_;
    pg::LocalSettings settings_;
    ResolvedQuery query_;
    ResultShape shape_;
    Oid table_;
    ObjectId store_; // 0 without history
    std::optional<Progress> before_;
    Progress progress_;
    TimestampTz wrong_from_ = DT_NOEND;
    std::optional<TimestampTz> next_multiple_;
    std::optional<FunctionRef<void(const RewrittenKey&)>> report_;
    model::Outcome outcome_;
};

} // namespace cdc::transform
