// The states of a business key by the times that its source rows give, whatever the order in which they came.
#pragma once

#include "model/base/timeline.hpp"

namespace cdc::model {

struct BusinessTime {
    // Places among a span's values.
    std::size_t effective_time;
    std::optional<std::size_t> is_delete;
    std::size_t row_key;

    KeyType row_key_type;
    bool is_one_row; // the business key is the source's, so each version of the row is an event
    bool ignores_deletes;

    // `known` stands in for events that have expired. The timeline's own come after them.
    Vector<State> states(Timeline& timeline, const Vector<State>& known, Vector<Skip>& skips) const;

    // Whether versions that the source has replaced or deleted still count, and so are missed once they expire.
    bool needs_history() const { return is_one_row || ignores_deletes; }

private:
    using Events = Map<TimestampTz, Cells>;

    Cells values_of(const Span& span) const;
    void add_events_of_versions(const Timeline& timeline, Events& events) const;
    void add_events_of_rows(Vector<Span>& spans, Events& events) const;
};

} // namespace cdc::model
