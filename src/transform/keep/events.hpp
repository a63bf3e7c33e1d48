// What evaluating a query has said of its keys over a period. Events come in any order, and are read key by key.
#pragma once

#include "transform/algebra/evaluation.hpp"
#include "transform/keep/result_shape.hpp"

namespace cdc::transform {

enum class EventKind : char {
    known,   // the key is stored somewhere, so it is visited even if nothing else names it
    old_row, // a row that the key had just before the instant
    new_row, // a row that it has gained
    listed,  // one of all the rows that it has at the instant
    gone,    // it has none
    unsure,  // it may have changed, and only asking tells how
};

struct Event {
    pg::Row row; // starts with the query's columns
    TimestampTz time;
    EventKind kind;
    std::optional<String> failure;
};

// An instant at which the query fails as a whole.
struct BadInstant {
    TimestampTz time;
    int sqlstate;
    String message;
};

// They spill beyond work_mem, and keep what a subtransaction has added.
class Events {
public:
    // `failure` is that of the instant at which the period starts, if it is a bad one.
    Events(const ResultShape& shape, String failure);

    void add(Cells row, TimestampTz time, EventKind kind);
    void add_changes(const ResultRows& changes);

    // The rows are the whole result of an instant, so every other key is gone.
    void add_listing(const ResultRows& rows, TimestampTz time);
    void note_listing(TimestampTz time);

    // Adds the keys of a table's rows as known ones.
    void add_keys_of(Oid table);

    // The instants come in order.
    void note_bad_instant(TimestampTz time, const ErrorData* error);
    void note_good_instant() { failure_.clear(); }

    const ResultShape& shape() const { return shape_; }
    const pg::RowStore& rows() const { return rows_; }
    Event event_in(TupleTableSlot* row) const;
    const Vector<TimestampTz>& listings() const { return listings_; }
    TimestampTz first_time() const { return first_time_; }
    Vector<TimestampTz> times() const; // in order

    const Vector<BadInstant>& bad_periods() const { return bad_periods_; } // by their first instants
    const String& failure() const { return failure_; }                     // of the last instant

private:
    void add_values(TimestampTz time, EventKind kind, NullableDatum failure);
    void add_result(const ResultRows& result, FunctionRef<EventKind(bool is_new)> kind);

    const ResultShape& shape_;
    pg::RowStore rows_;
    Vector<Datum> values_;
    Vector<bool> nulls_;
    Vector<TimestampTz> listings_;
    TimestampTz first_time_ = DT_NOEND;
    Vector<BadInstant> bad_periods_;
    String failure_;
};

// Events in the order of their keys and instants.
class SortedEvents {
public:
    explicit SortedEvents(const Events& events);
    ~SortedEvents();
    SortedEvents(const SortedEvents&) = delete;
    SortedEvents& operator=(const SortedEvents&) = delete;

    bool at_end() const { return TupIsNull(row_); }
    Event get() const { return events_.event_in(row_); } // lasts until advance()
    void advance();

private:
    const Events& events_;
    TupleTableSlot* row_;
    Tuplesortstate* sort_;
};

} // namespace cdc::transform
