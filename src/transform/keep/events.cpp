#include "transform/keep/events.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "utils/tuplesort.h"
#include "utils/typcache.h"
}

namespace cdc::transform {
namespace {

// After the query's columns, both here and in an evaluation's rows.
enum Extra { time_column, kind_column, failure_column, extra_columns };

constexpr std::size_t most_bad_periods = 1000;

Vector<pg::Column> event_columns(const ResultShape& shape) {
    Vector<pg::Column> columns;
    for (const model::Field& field : shape.fields) {
        columns.push_back({.name = field.name, .type = field.type});
    }
    columns.push_back({"hdr__time", {TIMESTAMPTZOID}});
    columns.push_back({"hdr__kind", {CHAROID}});
    columns.push_back({"hdr__failure", {TEXTOID}});
    return columns;
}

Tuplesortstate* begin_sort(const ResultShape& shape, TupleDesc row) {
    Vector<int> positions = shape.key;
    positions.push_back(shape.width() + time_column);
    Vector<AttrNumber> columns;
    Vector<Oid> orderings;
    Vector<Oid> collations;
    for (const int position : positions) {
        const FormData_pg_attribute* column = TupleDescAttr(row, position);
        columns.push_back(static_cast<AttrNumber>(position + 1));
        orderings.push_back(lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr);
        collations.push_back(column->attcollation);
    }
    Vector<bool> nulls_first(columns.size(), false);
    return tuplesort_begin_heap(row, static_cast<int>(columns.size()), columns.data(), orderings.data(),
                                collations.data(), nulls_first.data(), std::max(work_mem, maintenance_work_mem),
                                nullptr, TUPLESORT_NONE);
}

} // namespace

Events::Events(const ResultShape& shape, String failure)
    : shape_(shape), rows_(event_columns(shape)), values_(shape.width() + extra_columns), nulls_(values_.size(), false),
      failure_(std::move(failure)) {}

void Events::add_values(TimestampTz time, EventKind kind, NullableDatum failure) {
    const int width = shape_.width();
    values_[width + time_column] = TimestampTzGetDatum(time);
    values_[width + kind_column] = CharGetDatum(static_cast<char>(kind));
    values_[width + failure_column] = failure.value;
    nulls_[width + failure_column] = failure.isnull;
    rows_.add(values_.data(), nulls_.data());
    if (kind != EventKind::known) {
        first_time_ = std::min(first_time_, time);
    }
}

void Events::add(Cells row, TimestampTz time, EventKind kind) {
    for (int i = 0; i < shape_.width(); ++i) {
        values_[i] = row[i].value;
        nulls_[i] = row[i].isnull;
    }
    add_values(time, kind, {0, true});
}

void Events::add_result(const ResultRows& result, FunctionRef<EventKind(bool is_new)> kind) {
    const int width = shape_.width();
    result.rows->rewind();
    while (TupleTableSlot* slot = result.rows->next()) {
        const pg::Row row(slot);
        std::copy_n(slot->tts_values, width, values_.begin());
        std::copy_n(slot->tts_isnull, width, nulls_.begin());
        add_values(row.get<int64>(width + time_column), kind(row.get<bool>(width + kind_column)),
                   {row.datum(width + failure_column), row.is_null(width + failure_column)});
    }
}

void Events::add_changes(const ResultRows& changes) {
    add_result(changes, [&](bool is_new) {
        return changes.met_failure ? EventKind::unsure : is_new ? EventKind::new_row : EventKind::old_row;
    });
}

void Events::add_listing(const ResultRows& rows, TimestampTz time) {
    add_result(rows, [](bool) { return EventKind::listed; });
    note_listing(time);
}

void Events::note_listing(TimestampTz time) {
    listings_.push_back(time);
    first_time_ = std::min(first_time_, time);
}

void Events::add_keys_of(Oid table) {
    std::fill_n(nulls_.begin(), shape_.width(), true);
    const Sql keys =
        sql("SELECT {key} FROM ONLY {table}",
            {{"key", column_list(model::names_of(shape_.key_type.fields()))}, {"table", pg::name_of(table)}});
    pg::for_each_row(keys, {}, {.see = pg::See::active, .as_table_owner = true}, [&](const pg::Row& row) {
        for (int i = 0; i < std::ssize(shape_.key); ++i) {
            values_[shape_.key[i]] = row.datum(i);
            nulls_[shape_.key[i]] = row.is_null(i);
        }
        add_values(DT_NOBEGIN, EventKind::known, {0, true});
    });
}

void Events::note_bad_instant(TimestampTz time, const ErrorData* error) {
    if (failure_.view() == error->message) {
        return;
    }
    failure_.assign(error->message);
    if (bad_periods_.size() == most_bad_periods) {
        bad_periods_.pop_back();
    }
    const pg::InContext lasting(GetMemoryChunkContext(values_.data()));
    bad_periods_.push_back({time, error->sqlerrcode, error->message});
}

Event Events::event_in(TupleTableSlot* row) const {
    const pg::Row values(row);
    const int width = shape_.width();
    return {values, values.get<int64>(width + time_column),
            static_cast<EventKind>(values.get<char>(width + kind_column)),
            values.optional<String>(width + failure_column)};
}

Vector<TimestampTz> Events::times() const {
    Vector<TimestampTz> times = listings_;
    rows_.rewind();
    while (TupleTableSlot* row = rows_.next()) {
        if (const auto time = pg::Row(row).get<int64>(shape_.width() + time_column); time != DT_NOBEGIN) {
            times.push_back(time);
        }
    }
    std::sort(times.begin(), times.end());
    times.erase(std::unique(times.begin(), times.end()), times.end());
    return times;
}

SortedEvents::SortedEvents(const Events& events)
    : events_(events), row_(MakeSingleTupleTableSlot(events.rows().shape(), &TTSOpsMinimalTuple)),
      sort_(begin_sort(events.shape(), events.rows().shape())) {
    events.rows().rewind();
    while (TupleTableSlot* row = events.rows().next()) {
        tuplesort_puttupleslot(sort_, row);
    }
    tuplesort_performsort(sort_);
    advance();
}

SortedEvents::~SortedEvents() {
    ExecDropSingleTupleTableSlot(row_);
    tuplesort_end(sort_);
}

void SortedEvents::advance() {
    CHECK_FOR_INTERRUPTS();
    tuplesort_gettupleslot(sort_, true, false, row_, nullptr);
}

} // namespace cdc::transform
