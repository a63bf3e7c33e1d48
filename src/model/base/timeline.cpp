#include "model/base/timeline.hpp"

namespace cdc::model {
namespace {

bool ends_later(const Span* a, const Span* b) {
    return a->to > b->to;
}

} // namespace

void sweep(std::span<const Span> spans, TimestampTz from, TimestampTz to,
           FunctionRef<void(TimestampTz, TimestampTz, ActiveSpans)> visit) {
    Vector<const Span*> holders; // a heap, with the first to end on top
    auto next = spans.begin();
    for (TimestampTz instant = from; instant < to;) {
        CHECK_FOR_INTERRUPTS();
        for (; next != spans.end() && next->from <= instant; ++next) {
            if (next->to > instant) {
                holders.push_back(&*next);
                std::push_heap(holders.begin(), holders.end(), ends_later);
            }
        }
        while (!holders.empty() && holders.front()->to <= instant) {
            std::pop_heap(holders.begin(), holders.end(), ends_later);
            holders.pop_back();
        }
        const TimestampTz end =
            std::min({to, next == spans.end() ? to : next->from, holders.empty() ? to : holders.front()->to});
        visit(instant, end, ActiveSpans(holders.data(), holders.size()));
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

const ErrorData* fault_of(ActiveSpans holders) {
    if (holders.size() > 1) {
        return data_error(ERRCODE_UNIQUE_VIOLATION, text("{} source rows have this business key", holders.size()));
    }
    return holders.empty() ? nullptr : holders[0]->error;
}

Vector<State> states_of(Timeline& timeline, Vector<Skip>& skips) {
    Vector<State> states;
    sweep(timeline, [&](TimestampTz from, TimestampTz to, ActiveSpans holders) {
        if (const ErrorData* fault = fault_of(holders)) {
            skips.push_back({from, fault->sqlerrcode, fault->message, to == DT_NOEND});
        } else {
            states.push_back(holders.empty() ? State{from, {}}
                                             : State{from, holders[0]->values, holders[0]->changed_at == from});
        }
    });
    return states;
}

} // namespace cdc::model
