// The states of a business key by the times that its source rows give, whatever the order in which they came.
#pragma once

#include "model/base/timeline.hpp"
#include "model/base/key_cache.hpp"

namespace cdc::model {

// The values that hold the key of an event's source row start with this, and end with their number.
inline constexpr StringView row_key_value_prefix = "hdr__row_key_";

inline String row_key_name(std::size_t index) {
    return text("{}{}", row_key_value_prefix, index + 1);
}

// What a timeline says of a key's events. An abridged one has only those that its changes make.
struct Events {
    Vector<State> states;
    TimestampTz last_tie = DT_NOBEGIN; // the last instant for which several rows have an event

    TimestampTz changed_from = DT_NOEND;   // the first instant whose event may differ now
    TimestampTz first_added = DT_NOEND;    // the first for which a row has an event that had none
    TimestampTz first_reranked = DT_NOEND; // the first whose event is right only if no other row has one for it
};

struct BusinessTime {
    // Places among a span's values.
    std::size_t effective_time;
    std::optional<std::size_t> is_delete;
    std::size_t row_key;

    KeyType row_key_type;
    Fields fields;   // of the values before the row key
    bool is_one_row; // the business key is the source's, so each version of the row is an event
    bool ignores_deletes;
    TimestampTz open_start = DT_NOBEGIN; // an earlier time is bad data

    // `known` stands in for events that have expired. The timeline's own come after them.
    Events events(Timeline& timeline, const Vector<State>& known, Vector<Skip>& skips) const;

    // For an abridged timeline. Nothing if it has bad data, or takes an event back.
    std::optional<Events> new_events(const Timeline& timeline) const;

    // Whether versions that the source has replaced or deleted still count, and so are missed once they expire.
    bool needs_history() const { return is_one_row || ignores_deletes; }

private:
    using ByTime = TreeMap<TimestampTz, Cells>;

    bool has_time(const Span& span) const;
    TimestampTz time_in(const Span& span) const { return time_of(span.values[effective_time]); }
    Cells row_of(const Span& span) const { return span.values.subspan(row_key, row_key_type.size()); }
    Cells values_of(const Span& span) const;
    void add_events_of_versions(const Timeline& timeline, TimestampTz after, ByTime& by_time, Events& events) const;
    void add_events_of_rows(Vector<Span>& spans, ByTime& by_time, Events& events) const;
    std::optional<Vector<Span>> changed_events_of_rows(const Timeline& timeline, Events& events) const;
};

} // namespace cdc::model
