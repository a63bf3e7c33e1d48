#include "model/base/erasure.hpp"

#include "model/base/timeline.hpp"

namespace cdc::model {

// While two source rows hold a key, the key keeps its earlier values. So a stored row shares its values with another
// source row only if that row held the key alone for a time.
bool Erasure::takes(TimestampTz from, TimestampTz to) const {
    Vector<Span> spans;
    for (const Period& period : periods) {
        if (period.from < to && period.to > from) {
            spans.push_back({.from = period.from, .to = period.to, .input = period.is_forgotten ? 1 : 0});
        }
    }
    bool has_forgotten = false;
    bool has_other = false;
    sweep({spans.data(), spans.size()}, from, to, [&](TimestampTz /*from*/, TimestampTz /*to*/, ActiveSpans active) {
        const bool is_held =
            std::any_of(active.begin(), active.end(), [](const Span* span) { return span->input == 1; });
        has_forgotten = has_forgotten || is_held;
        has_other = has_other || (!is_held && !active.empty());
    });
    return has_forgotten && !has_other;
}

bool Erasure::takes_all() const {
    return !is_partial &&
           std::all_of(periods.begin(), periods.end(), [](const Period& each) { return each.is_forgotten; });
}

} // namespace cdc::model
