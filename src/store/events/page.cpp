#include "store/events/page.hpp"

#include "store/events/event_id.hpp"
#include "store/events/visible_events.hpp"
#include "store/feed/waiting.hpp"

namespace cdc::store::events {
namespace {

// An event is held until the next one says whether it was the last of its transaction.
class PageWriter {
public:
    PageWriter(const PageRequest& request, EventSink sink)
        : room_(request.max_events), json_(request.consumer, request.format), sink_(sink) {}

    int64 size() const { return size_; }
    int64 room() const { return room_; }

    void add(const Vector<Event>& batch, bool goes_on) {
        const pg::LocalSettings settings;
        pin_value_formats(settings);
        for (auto event = batch.begin(); event != batch.end() && room_ > 0; ++event) {
            flush(held_ && !held_->place.shares_transaction(event->place));
            held_ = *event;
        }
        if (!goes_on) {
            flush(true);
        } else if (held_ && !batch.empty()) {
            held_memory_.reset();
            const pg::InContext scope(held_memory_);
            held_ = held_->copy();
        }
    }

private:
    // A page ends with a snapshot, so that cdc_ack can tell whether a snapshot has been delivered.
    void flush(bool is_last) {
        const std::optional<Event> event = std::exchange(held_, std::nullopt);
        if (!event || room_ == 0) {
            return;
        }
        CHECK_FOR_INTERRUPTS();
        per_event_.reset();
        const pg::InContext scope(per_event_);
        sink_({event_id(event->place), event->place.lsn, json_.capture_instance(*event), json_.of(*event, is_last)});
        ++size_;
        room_ = is_last && event->is_snapshot() ? 0 : room_ - 1;
    }

    int64 room_;
    int64 size_ = 0;
    EventJson json_;
    EventSink sink_;
    pg::Scratch per_event_;
    pg::Scratch held_memory_;
    std::optional<Event> held_;
};

} // namespace

int64 read_page(const PageRequest& request, Lsn horizon, EventSink sink) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    std::optional<pg::LatestSnapshot> after_waiting;
    if (!IsolationUsesXactSnapshot()) {
        hold_unread_tables(request.consumer);
        after_waiting.emplace();
    }
    const ObjectId consumer = request.consumer.id;
    const Position position = read_position(request.consumer, GetActiveSnapshot());
    const Vector<ObjectId> sources = readable_sources(consumer);
    EventStream stream(consumer, sources, position.cursor, position.acknowledged, common_max_lsn(sources, horizon));
    EventScreen screen;
    PageWriter page(request, sink);
    // Each batch that leaves the page short is followed by a larger one, since most rows may be hidden.
    for (int64 spare = 1; page.room() > 0 && stream.next(page.room() + spare);) {
        screen.apply(stream.batch());
        page.add(stream.batch(), stream.is_in_transaction());
        spare = std::min<int64>(spare * 4, PG_INT32_MAX);
    }
    return page.size();
}

} // namespace cdc::store::events
