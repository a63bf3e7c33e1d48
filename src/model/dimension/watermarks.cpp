#include "model/dimension/watermarks.hpp"

namespace cdc::model {

Watermarks::Watermarks(const catalog::Object& model, const Layout& versions, KeyEvents* const& key_events)
    : key_events_(key_events), last_event_(versions.key.size()), last_tie_(last_event_ + 1) {
    layout.role = "watermarks";
    layout.comment = text("Internal: the keys of {} that have events which their versions don't show", model.name);
    layout.fill_factor = 85;
    for (const Field& part : versions.fields(versions.key)) {
        layout.key.push_back(layout.add(part));
        layout.columns.back().is_required = true;
    }
    layout.columns.push_back({{"hdr__last_event", {TIMESTAMPTZOID}}});
    layout.columns.push_back({{"hdr__last_tie", {TIMESTAMPTZOID}}});
}

TimestampTz Watermarks::last_event(const Rows& stored) const {
    return std::max(key_events_->stored_until, stored.empty() ? DT_NOBEGIN : time_of(stored.front()[last_event_]));
}

bool Watermarks::can_continue(const Timeline& /*timeline*/, const Rows& stored) {
    const Events& events = key_events_->events;
    const TimestampTz last = last_event(stored);
    return events.first_reranked > last_tie(stored) &&
           (events.changed_from > last || (events.changed_from == last && key_events_->can_replace_last));
}

// An event is gone once it has expired, and a mark that is too late does no harm. So these rows aren't verified.
Rows Watermarks::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) {
    const Events& events = key_events_->events;
    if (is_check_ || (timeline.is_abridged && events.states.empty())) {
        return stored;
    }
    const TimestampTz last = events.states.empty() ? DT_NOBEGIN : events.states.back().from;
    TimestampTz tie = events.last_tie;
    if (timeline.is_abridged) {
        tie = std::max({tie, last_tie(stored), events.first_added == last_event(stored) ? events.first_added : tie});
    }
    if (last <= key_events_->wanted_until && tie == DT_NOBEGIN) {
        return {};
    }
    const Cells row = layout.new_row();
    std::copy(timeline.key.begin(), timeline.key.end(), row.begin());
    row[last_event_] = int64_cell(last);
    row[last_tie_] = int64_cell(tie);
    return {row};
}

} // namespace cdc::model
