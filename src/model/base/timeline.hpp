// What the sources say of one business key over time.
#pragma once

#include "model/base/cells.hpp"

namespace cdc::model {

// The time [from, to) during which a source row holds the key with the same values.
struct Span {
    TimestampTz from;
    TimestampTz to;
    Cells values = {};                // what the key gives, then what the input computes
    const ErrorData* error = nullptr; // why it has no values, if so
    TimestampTz committed = 0;        // when this version of the row began; a lookup may cut it into several spans
    int input = 0;
    TimestampTz changed_at = DT_NOBEGIN; // when its values last changed in a way that a conversion may have hidden
};

// Every span of a key that lasts past `since`. What the model holds of the time before `since` is taken to be right.
struct Timeline {
    Cells key; // as the model's tables have it
    TimestampTz since;
    TimestampTz news_from; // anything earlier was there the last time, too
    Vector<Span> spans = {};
    Cells business_key = {}; // empty if there are no spans
    bool may_be_stored = true;
    TimestampTz first_start = DT_NOEND; // of the source rows' versions, those that a filter leaves out included
    TimestampTz last_end = DT_NOBEGIN;
    bool may_follow_forgotten =
        false; // a row of a forgotten partition may hold the key, and nothing changes at `since`

    // A pass over changed keys reads as little as it can at first, and more where the rules need it.
    bool is_recent = false;             // it starts at the key's first change, or at the instant before that
    bool is_abridged = false;           // it has less than the rules may need
    bool is_appended = false;           // its changes are later than all that the stored rows were made from
    bool has_changed_rows_only = false; // it lacks the source rows that didn't change after `news_from`
    bool has_standing_row = false;      // but for the one among them that counts most, if there is any
};

using ActiveSpans = std::span<const Span* const>;

// Visits each period of [from, to) during which the same spans hold the key. The spans are in the order of their start.
void sweep(std::span<const Span> spans, TimestampTz from, TimestampTz to,
           FunctionRef<void(TimestampTz from, TimestampTz to, ActiveSpans)> visit);

// Sorts a timeline's spans, and visits the periods from the timeline's start on.
void sweep(Timeline& timeline, FunctionRef<void(TimestampTz from, TimestampTz to, ActiveSpans)> visit);

void sort_by_start(Vector<Span>& spans);

// The values of a key from an instant on. They are empty while it is absent.
struct State {
    TimestampTz from;
    Cells values;
    bool is_distinct = false; // see kept_versions.hpp
};

// A time of bad data. The key keeps the state that it had before.
struct Skip {
    TimestampTz from;
    int sqlstate;
    String reason;
    bool is_current;
};

// Notes the spans that have an error, for a kind that goes on with the others.
void skip_failed_spans(const Timeline& timeline, Vector<Skip>& skips);

// The error of a span whose data is bad.
const ErrorData* data_error(int sqlstate, const String& message);

// The error of a span whose place in the model depends on a value that the store lacks. It is no problem to report.
inline constexpr int unknown_value_sqlstate = ERRCODE_NO_DATA;

// What is wrong with a time during which one row at most may hold a key; null if nothing is.
const ErrorData* fault_of(ActiveSpans active);

// The states of a key that one row at a time may hold.
Vector<State> states_of(Timeline& timeline, Vector<Skip>& skips);

} // namespace cdc::model
