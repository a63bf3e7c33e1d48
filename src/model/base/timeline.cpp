#include "model/base/timeline.hpp"

namespace cdc::model {
namespace {

bool ends_later(const Span* a, const Span* b) {
    return a->to > b->to;
}

} // namespace

void sweep(std::span<const Span> spans, TimestampTz from, TimestampTz to,
           FunctionRef<void(TimestampTz, TimestampTz, ActiveSpans)> visit) {
    Assert(std::is_sorted(spans.begin(), spans.end(), [](const Span& a, const Span& b) { return a.from < b.from; }));
    Vector<const Span*> active; // a heap, with the first to end on top
    auto next = spans.begin();
    for (TimestampTz instant = from; instant < to;) {
        CHECK_FOR_INTERRUPTS();
        for (; next != spans.end() && next->from <= instant; ++next) {
            if (next->to > instant) {
                active.push_back(&*next);
                std::push_heap(active.begin(), active.end(), ends_later);
            }
        }
        while (!active.empty() && active.front()->to <= instant) {
            std::pop_heap(active.begin(), active.end(), ends_later);
            active.pop_back();
        }
        const TimestampTz end =
            std::min({to, next == spans.end() ? to : next->from, active.empty() ? to : active.front()->to});
        // The periods tile [from, to), and each active span covers the whole of its period.
        Assert(instant < end && end <= to);
        Assert(std::all_of(active.begin(), active.end(),
                           [&](const Span* span) { return span->from <= instant && end <= span->to; }));
        visit(instant, end, ActiveSpans(active.data(), active.size()));
        instant = end;
    }
}

void sweep(Timeline& timeline, FunctionRef<void(TimestampTz, TimestampTz, ActiveSpans)> visit) {
    sort_by_start(timeline.spans);
    sweep({timeline.spans.data(), timeline.spans.size()}, timeline.since, DT_NOEND, visit);
}

void sort_by_start(Vector<Span>& spans) {
    std::sort(spans.begin(), spans.end(),
              [](const Span& a, const Span& b) { return std::pair(a.from, a.input) < std::pair(b.from, b.input); });
}

void skip_failed_spans(const Timeline& timeline, Vector<Skip>& skips) {
    for (const Span& span : timeline.spans) {
        if (span.error != nullptr) {
            skips.push_back({span.from, span.error->sqlerrcode, span.error->message, span.to == DT_NOEND});
        }
    }
}

const ErrorData* data_error(int sqlstate, const String& message) {
    auto* error = static_cast<ErrorData*>(palloc0(sizeof(ErrorData)));
    error->sqlerrcode = sqlstate;
    error->message = pstrdup(message.c_str());
    return error;
}

const ErrorData* fault_of(ActiveSpans active) {
    if (active.size() > 1) {
        return data_error(ERRCODE_UNIQUE_VIOLATION, text("{} source rows have this business key", active.size()));
    }
    return active.empty() ? nullptr : active[0]->error;
}

Vector<State> states_of(Timeline& timeline, Vector<Skip>& skips) {
    Vector<State> states;
    sweep(timeline, [&](TimestampTz from, TimestampTz to, ActiveSpans active) {
        Assert(from >= timeline.since && (states.empty() || states.back().from < from));
        if (const ErrorData* fault = fault_of(active)) {
            skips.push_back({from, fault->sqlerrcode, fault->message, to == DT_NOEND});
        } else {
            states.push_back(active.empty() ? State{from, {}}
                                            : State{from, active[0]->values, active[0]->changed_at == from});
        }
    });
    return states;
}

} // namespace cdc::model
