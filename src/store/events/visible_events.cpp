#include "store/events/visible_events.hpp"

#include "store/audit/access.hpp"
#include "store/feed/snapshot.hpp"

namespace cdc::store::events {
namespace {

// An entry's sequence number is its event's position in the batch.
void screen_table(const catalog::Instance& instance, Vector<Event>& events) {
    Vector<std::pair<capture::Image, capture::Image>> rows(events.size());
    const auto give = [&](audit::EntryVisitor visit) {
        for (std::size_t i = 0; i < events.size(); ++i) {
            if (Event& event = events[i]; event.instance == &instance) {
                rows[i] = {std::exchange(event.before, {}), std::exchange(event.after, {})};
                visit({.operation = capture::operation::insert,
                       .before = {rows[i].first, event.time},
                       .after = {rows[i].second, event.time, event.is_keys_last},
                       .sequence = static_cast<int32>(i)});
            }
        }
    };
    audit::screen_entries(instance, give, [&](const audit::Entry& entry) {
        Event& event = events[entry.sequence];
        event.before = entry.before ? rows[entry.sequence].first : event.before;
        event.after = entry.after ? rows[entry.sequence].second : event.after;
    });
}

} // namespace

Vector<ObjectId> readable_sources(ObjectId consumer) {
    Vector<ObjectId> sources;
    pg::IndexScan edges(catalog::relation("dependencies"), catalog::relation("dependencies_pkey"), GetActiveSnapshot());
    edges.seek({{0, BTEqualStrategyNumber, Int32GetDatum(consumer)}});
    while (edges.next()) {
        sources.push_back(edges.row().get<int32>(1));
        require_event_rights(sources.back(), false);
    }
    for (const catalog::TableSnapshot& each : catalog::snapshots_of(consumer, GetActiveSnapshot())) {
        require_event_rights(each.source, true);
    }
    return sources;
}

void EventScreen::apply(Vector<Event>& events) {
    Set<const catalog::Instance*> instances;
    for (const Event& event : events) {
        instances.insert(event.instance);
    }
    for (const catalog::Instance* instance : instances) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        const auto [known, is_new] = has_policies_.try_emplace(instance->id, false);
        if (is_new) {
            known->second = audit::has_policies_for_reader(catalog::get_object(instance->id), *instance);
        }
        if (known->second) {
            screen_table(*instance, events);
        }
    }
    const auto is_hidden = [](const Event& event) { return !event.before && !event.after; };
    events.erase(std::remove_if(events.begin(), events.end(), is_hidden), events.end());
}

} // namespace cdc::store::events
