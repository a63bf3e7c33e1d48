// The table of the loads that a hub, link or satellite has had from inputs with a load_date.
//
// Each version of a staged row is a load of its key at its date, and no update or delete takes a load back. A late load
// can give a row to a later one that made none, long after the staged row and its history have gone. So the table lists
// the loads themselves, and the model's other tables are computed from them.
#pragma once

#include "model/dimension/business_time.hpp"
#include "model/kind/rules.hpp"
#include "model/vault/record_sources.hpp"

namespace cdc::model {

inline constexpr const char* loads_role = "loads";
inline constexpr const char* load_commit_column = "hdr__committed";

// What the staged rows of a key say for one load date and, under a driving key, one relationship.
struct Load {
    TimestampTz date;
    Cell tie;
    Cell record_source;
    TimestampTz committed;      // of the staged row that counts
    TimestampTz last_committed; // of any of them
    int32 rows;                 // how many were committed with the one that counts
    Cells values;               // of its span; empty if only the table knows of the load
    Cells carried;              // the values that the table keeps
};

// The loads come before the tables that they serve in their stage, and take the staged spans out of the timeline.
class Loads final : public Rules {
public:
    enum class Kept { first, last, all };

    // For a hub or link, in which the first row that is committed for a load counts.
    Loads(const catalog::Object& model, const Definition& definition, InputTimelines& timelines, const Layout& served);

    // For a satellite, in which the last one does. `carried` are places among a span's values.
    Loads(const catalog::Object& model, const Definition& definition, InputTimelines& timelines, const Layout& served,
          Columns carried);

    // The first instant of which the served tables must read their rows.
    TimestampTz needed_from(const Timeline& timeline) const;

    RowsNeeded needed(const Timeline& timeline) override;
    void open(const Extent& extent) override;
    bool can_continue(const Timeline& timeline, const Rows& stored) override;

    // Also moves the timeline's start back to the first instant that its loads may have changed.
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override;
    Rows without(const Erasure& erasure, const Rows& stored) override;

    // After can_continue(): whether the loads alone say what becomes of the key at hand.
    bool settle_key() const { return settles_key_; }

    // After rows() or without(): the current key's loads from the last date before the timeline's start on, in order.
    const Vector<Load>& of_key() const { return *of_key_; }

private:
    Loads(const catalog::Object& model, const Definition& definition, InputTimelines& timelines, const Layout& served,
          Kept kept, Columns carried);

    bool is_staged(const Span& span) const { return dates_[span.input].has_value(); }
    TimestampTz date_of(const Span& span) const { return time_of(span.values[dates_[span.input].value_or(0)]); }
    bool has_date(const Span& span) const;
    TimestampTz first_new_date(const Timeline& timeline) const;
    Vector<Span> take_staged_spans(Timeline& timeline, Vector<Skip>& skips) const;
    Vector<Load> loads_in(Vector<Span> spans) const;
    Load load_in(Cells row) const;
    Load merged(const Load& stored, const Load& found) const;
    Rows rows_of(Cells key, const Vector<Load>& loads) const;
    int compare(const Load& a, const Load& b) const;

    Kept kept_;
    Places dates_;
    RecordSources record_sources_;
    Columns carried_;
    std::optional<BusinessTime> business_time_; // of a satellite
    bool has_other_inputs_;                     // without a load_date
    TimestampTz noted_;                         // see PresenceRules::kept_until()
    TimestampTz kept_until_ = DT_NOBEGIN;
    std::size_t record_source_ = 0;
    std::size_t committed_ = 0;
    std::optional<std::size_t> last_committed_;
    std::optional<std::size_t> rows_;
    bool settles_key_ = false;
    Vector<Load>* of_key_ = nullptr; // lasts as long as the timeline
};

} // namespace cdc::model
