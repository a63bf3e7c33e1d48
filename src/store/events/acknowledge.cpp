// A consumer's cursor passes only whole transactions. Within one, its place is kept beside the cursor.
#include "capture/horizon.hpp"
#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "store/events/event_id.hpp"
#include "store/events/page.hpp"
#include "store/events/visible_events.hpp"
#include "store/feed/waiting.hpp"
#include "store/feed/snapshot.hpp"

namespace cdc::store::events {
namespace {

class Acknowledgement {
public:
    Acknowledgement(const catalog::Object& consumer, const String& id, const EventPlace& place,
                    const Position& position)
        : consumer_(consumer), id_(id), place_(place), position_(position),
          sources_(catalog::dependencies_of(consumer.id)),
          snapshots_(catalog::snapshots_of(consumer.id, GetActiveSnapshot())) {}

    void check() const {
        if (place_.lsn > position_.cursor &&
            place_.lsn > common_max_lsn(sources_, capture::read_horizon(GetActiveSnapshot()))) {
            refuse("It lies beyond what could have been delivered.");
        }
        const auto is_its_snapshot = [&](const catalog::TableSnapshot& each) {
            return each.source == place_.source && each.round == place_.round && place_.lsn == position_.cursor;
        };
        if (place_.round > 0
                ? std::ranges::none_of(snapshots_, is_its_snapshot)
                : !contains(sources_, place_.source) ||
                      !capture::first_commit(place_.source, {place_.lsn - 1, place_.lsn}, GetActiveSnapshot())) {
            refuse("None of the consumer's tables has such a transaction.");
        }
        if (!snapshots_.empty() && is_passed(snapshots_.front()) && passes_unread_snapshot()) {
            refuse("A snapshot that comes before it has not been acknowledged.");
        }
    }

    void save() const {
        const bool is_finished = ends_transaction();
        for (const catalog::TableSnapshot& each : snapshots_) {
            if (is_passed(each) || (is_finished && each.round == place_.round)) {
                catalog::remove_snapshot(consumer_.id, each.source);
            }
        }
        if (!is_finished || place_.round > 0) {
            write_place(consumer_.id, is_finished ? EventPlace::end_of(place_.lsn, place_.round) : place_);
        }
        catalog::advance_cursor(consumer_.id, is_finished || place_.round > 0 ? place_.lsn : place_.lsn - 1);
    }

private:
    [[noreturn]] void refuse(const String& reason) const {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("{} cannot acknowledge event {}", consumer_.display(), id_),
                 {.detail = reason, .hint = "Call cdc_read, and pass an event_id that it returns."});
    }

    bool is_passed(const catalog::TableSnapshot& snapshot) const {
        return EventPlace::end_of(position_.cursor, snapshot.round) < place_;
    }

    // No page goes on beyond a snapshot of which it has a row. So the event was delivered before that snapshot was
    // taken, unless row security hides what is left of the snapshot.
    bool passes_unread_snapshot() const {
        EventStream stream(consumer_.id, {}, position_.cursor, position_.acknowledged, no_lsn);
        EventScreen screen;
        for (int64 wanted = 1; stream.next(wanted); wanted = PG_INT32_MAX) {
            screen.apply(stream.batch());
            if (!stream.batch().empty()) {
                return !stream.batch().front().place.shares_transaction(place_) &&
                       stream.batch().front().place < place_;
            }
        }
        return false;
    }

    // Hidden events count here, since this session may see other rows than the one that reads.
    bool ends_transaction() const {
        EventStream stream(consumer_.id, sources_, position_.cursor, place_, place_.lsn);
        bool goes_on = stream.next(1);
        while (goes_on && stream.batch().empty() && stream.is_in_transaction()) {
            goes_on = stream.next(1);
        }
        const bool is_finished = stream.batch().empty() || !stream.batch().front().place.shares_transaction(place_);
        if (is_finished || stream.index() == nullptr) {
            remove_chunks(consumer_.id);
        } else {
            const EventPlace& before = position_.acknowledged;
            stream.index()->save(TransactionIndex::chunk_of(before.shares_transaction(place_) ? before.sequence : 0),
                                 TransactionIndex::chunk_of(place_.sequence));
        }
        return is_finished;
    }

    const catalog::Object& consumer_;
    const String& id_;
    EventPlace place_;
    Position position_;
    Vector<ObjectId> sources_;
    Vector<catalog::TableSnapshot> snapshots_;
};

} // namespace

void acknowledge_event(const catalog::Object& consumer, const String& id) {
    const EventPlace place = parse_event_id(id);
    lock_position(consumer);
    hold_unread_tables(consumer);
    // cdc_read doesn't wait for the horizon to be published.
    if (place.lsn > capture::read_horizon(pg::LatestSnapshot())) {
        capture::publish_horizon(capture::WaitPolicy::go_on);
    }
    const pg::LatestSnapshot snapshot;
    const Position position = read_position(consumer, snapshot);
    if (place > position.acknowledged) {
        const Acknowledgement acknowledgement(consumer, id, place, position);
        acknowledgement.check();
        acknowledgement.save();
    }
}

} // namespace cdc::store::events
