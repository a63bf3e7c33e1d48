#include "model/dimension/business_time.hpp"

namespace cdc::model {
namespace {

Vector<State> states_in(const TreeMap<TimestampTz, Cells>& by_time) {
    Vector<State> states;
    for (const auto& [from, values] : by_time) {
        states.push_back({from, values});
    }
    return states;
}

} // namespace

bool BusinessTime::has_time(const Span& span) const {
    return span.error == nullptr && !span.values[effective_time].isnull && time_in(span) != DT_NOEND &&
           time_in(span) >= open_start;
}

Cells BusinessTime::values_of(const Span& span) const {
    return is_delete && is_true(span.values[*is_delete]) ? Cells() : span.values;
}

// A DELETE has no business time, so it takes effect as it commits. It cancels what was to come, and is itself undone
// if the row comes back with an earlier time. Only the versions that begin after an instant add events.
void BusinessTime::add_events_of_versions(const Timeline& timeline, TimestampTz after, ByTime& by_time,
                                          Events& events) const {
    const Vector<Span>& spans = timeline.spans;
    TimestampTz deleted = DT_NOBEGIN;
    const bool was_gone = !spans.empty() && spans.front().from > timeline.since;
    if (was_gone && !by_time.empty() && by_time.rbegin()->second.empty() && by_time.rbegin()->first <= timeline.since) {
        deleted = by_time.rbegin()->first;
    }
    for (std::size_t i = 0; i < spans.size(); ++i) {
        const Span& span = spans[i];
        const auto repeats = [&](const Span& before) {
            return before.to == span.from && before.error == nullptr && same_cells(fields, before.values, span.values);
        };
        if (span.error == nullptr && span.from > after && (i == 0 || !repeats(spans[i - 1]))) {
            if (time_in(span) < deleted) {
                by_time.erase(deleted);
            }
            deleted = DT_NOBEGIN;
            by_time[time_in(span)] = values_of(span);
            events.changed_from = std::min(events.changed_from, time_in(span));
        }
        if (!ignores_deletes && span.to != DT_NOEND && (i + 1 == spans.size() || spans[i + 1].from != span.to)) {
            by_time.erase(by_time.lower_bound(span.to), by_time.end());
            by_time[span.to] = {};
            deleted = span.to;
            events.changed_from = std::min(events.changed_from, span.to);
        }
    }
}

// An update corrects a row's event, and a DELETE takes it back.
void BusinessTime::add_events_of_rows(Vector<Span>& spans, ByTime& by_time, Events& events) const {
    for (const Span& span : spans) {
        if (span.error == nullptr) {
            by_time.erase(time_in(span));
        }
    }
    const auto is_void = [&](const Span& span) {
        return span.error != nullptr || (span.to != DT_NOEND && !ignores_deletes);
    };
    spans.erase(std::remove_if(spans.begin(), spans.end(), is_void), spans.end());
    std::sort(spans.begin(), spans.end(), [&](const Span& a, const Span& b) {
        return row_key_type.less(row_of(a), row_of(b)) || (!row_key_type.less(row_of(b), row_of(a)) && a.from > b.from);
    });
    spans.erase(std::unique(spans.begin(), spans.end(),
                            [&](const Span& a, const Span& b) { return !row_key_type.less(row_of(a), row_of(b)); }),
                spans.end());
    std::sort(spans.begin(), spans.end(), [&](const Span& a, const Span& b) {
        const auto order = [&](const Span& span) { return std::pair(time_in(span), span.committed); };
        return order(a) != order(b) ? order(a) < order(b) : row_key_type.less(row_of(a), row_of(b));
    });
    for (std::size_t i = 0; i < spans.size(); ++i) {
        const TimestampTz time = time_in(spans[i]);
        by_time[time] = values_of(spans[i]);
        events.changed_from = std::min(events.changed_from, time);
        events.last_tie = i > 0 && time_in(spans[i - 1]) == time ? time : events.last_tie;
    }
}

// The last span of each row whose event is new, or has other values. A row that is written again wins a tie even if its
// event stays the same, and one that a lookup changes doesn't.
std::optional<Vector<Span>> BusinessTime::changed_events_of_rows(const Timeline& timeline, Events& events) const {
    const TimestampTz edge = timeline.news_from;
    Vector<Span> spans = timeline.spans;
    std::sort(spans.begin(), spans.end(), [&](const Span& a, const Span& b) {
        return row_key_type.less(row_of(a), row_of(b)) || (!row_key_type.less(row_of(b), row_of(a)) && a.from < b.from);
    });
    Vector<Span> changed;
    Vector<TimestampTz> unchanged;
    for (auto span = spans.begin(); span != spans.end();) {
        const Span* before = nullptr;
        const Span* after = nullptr;
        for (const Cells row = row_of(*span); span != spans.end() && !row_key_type.less(row, row_of(*span)); ++span) {
            before = span->from <= edge && (span->to > edge || ignores_deletes) ? &*span : before;
            after = span->to == DT_NOEND || ignores_deletes ? &*span : after;
        }
        if (before == after) {
            continue;
        }
        if (after == nullptr || (before != nullptr ? time_in(*before) != time_in(*after) : after->committed <= edge)) {
            return std::nullopt;
        }
        const TimestampTz time = time_in(*after);
        const bool is_same = before != nullptr && same_cells(fields, before->values, after->values);
        if (is_same || after->committed <= edge) {
            events.first_reranked = std::min(events.first_reranked, time);
        }
        if (before == nullptr) {
            events.first_added = std::min(events.first_added, time);
        }
        if (is_same) {
            unchanged.push_back(time);
        } else {
            changed.push_back(*after);
        }
    }
    std::sort(unchanged.begin(), unchanged.end());
    const auto ties = [&](const Span& span) {
        return std::binary_search(unchanged.begin(), unchanged.end(), time_in(span));
    };
    return std::any_of(changed.begin(), changed.end(), ties) ? std::nullopt : std::optional(std::move(changed));
}

std::optional<Events> BusinessTime::new_events(const Timeline& timeline) const {
    if (!std::all_of(timeline.spans.begin(), timeline.spans.end(), [&](const Span& span) { return has_time(span); })) {
        return std::nullopt;
    }
    Events events;
    ByTime by_time;
    if (is_one_row) {
        add_events_of_versions(timeline, timeline.news_from, by_time, events);
    } else if (std::optional<Vector<Span>> changed = changed_events_of_rows(timeline, events)) {
        add_events_of_rows(*changed, by_time, events);
    } else {
        return std::nullopt;
    }
    events.states = states_in(by_time);
    return events;
}

Events BusinessTime::events(Timeline& timeline, const Vector<State>& known, Vector<Skip>& skips) const {
    for (Span& span : timeline.spans) {
        if (span.error == nullptr && !has_time(span)) {
            span.error =
                !span.values[effective_time].isnull && time_in(span) < open_start
                    ? data_error(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, "its effective time is before open_start")
                    : data_error(ERRCODE_NULL_VALUE_NOT_ALLOWED, "its effective time is NULL or infinite");
        }
    }
    skip_failed_spans(timeline, skips);
    sort_by_start(timeline.spans);
    ByTime by_time;
    for (const State& state : known) {
        by_time[state.from] = state.values;
    }
    Events found;
    is_one_row ? add_events_of_versions(timeline, DT_NOBEGIN, by_time, found)
               : add_events_of_rows(timeline.spans, by_time, found);
    found.states = states_in(by_time);
    found.changed_from = DT_NOBEGIN;
    return found;
}

} // namespace cdc::model
