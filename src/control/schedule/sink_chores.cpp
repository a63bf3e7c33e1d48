#include "control/schedule/sink_chores.hpp"

#include "catalog/settings.hpp"
#include "control/schedule/sink_position.hpp"
#include "pg/error.hpp"
#include "sink/ship/ship.hpp"

namespace cdc::control {
namespace {

// How long a sink waits for its sources to be level by themselves. A copy in pieces doesn't wait.
constexpr int64 longest_unevenness = 2 * USECS_PER_SEC;

// The turn of `level` says since when the sources have been uneven.
bool has_waited_enough(ObjectId sink, Timetable& timetable, TimestampTz now) {
    const Chore level{Chore::Kind::level, sink};
    const TimestampTz since = timetable.turn_of(level).last;
    if (since == 0) {
        timetable.update(level, [&](Turn& turn) { turn.last = now; });
    }
    return since != 0 && std::abs(now - since) >= longest_unevenness;
}

// Other workers skip locked objects, so keeping each lock while waiting for the next gets all the locks in the end.
// The tables come last, since a model may take long. False if the worker's lock_timeout has run out.
bool lock_upstream(Vector<catalog::Object> upstream, FunctionRef<void()> will_wait) {
    std::stable_partition(upstream.begin(), upstream.end(),
                          [](const catalog::Object& each) { return each.is_model(); });
    return pg::attempt([&] {
               for (const catalog::Object& object : upstream) {
                   if (!catalog::try_lock_object(object.id)) {
                       will_wait();
                       catalog::lock_object(object.id);
                   }
               }
           }) == nullptr;
}

} // namespace

ChoreResult ship_piece(Run& run, const catalog::Object& sink, Timetable& timetable, FunctionRef<void()> will_be_busy) {
    const Chore chore{Chore::Kind::ship, sink.id};
    const Chore level{Chore::Kind::level, sink.id};
    const Turn turn = timetable.turn_of(chore);
    const TimestampTz start = GetCurrentTimestamp();
    // A sink that has met another writer looks again with each heartbeat.
    if (sink.paused || (!sink.due && std::abs(start - turn.last) < sink::between_heartbeats &&
                        (!sink.last_error.empty() || !sink::has_unshipped(sink, pg::LatestSnapshot())))) {
        return {};
    }
    if (TransactionIdIsValid(GetTopTransactionIdIfAny())) {
        return {.ends_transaction = true, .at_once = chore};
    }
    const auto on_delay = [&] {
        timetable.update(chore, [](Turn& next) { next.is_unfinished = true; });
        will_be_busy();
    };
    const Run::Shipping shipping = run.ship(sink.id, {.piece_keys = turn.size.changes(), .on_delay = on_delay});
    ChoreResult result{.ends_transaction = true, .has_more = shipping.has_more};
    if (shipping.has_shipped) {
        const TimestampTz end = GetCurrentTimestamp();
        timetable.update(chore, [&](Turn& next) {
            next.last = start;
            next.is_unfinished = false;
            next.has_more = shipping.has_more;
            if (shipping.keys_copied > 0) {
                next.size.learn(shipping.keys_copied, end - start);
            }
        });
        timetable.update(level, [](Turn& next) { next.last = 0; });
    } else if (shipping.is_uneven && (has_waited_enough(sink.id, timetable, start) || turn.has_more)) {
        result.follow_ups.push_back(level);
    }
    return result;
}

ChoreResult level_sources(Run& run, const catalog::Object& sink, FunctionRef<void()> will_be_busy) {
    const Chore ship{Chore::Kind::ship, sink.id};
    if (level_position(sink.id, pg::LatestSnapshot())) {
        return {.ends_transaction = true, .at_once = ship};
    }
    const Vector<catalog::Object> upstream = upstream_of(sink.id);
    if (sink.paused || !find_obstacle(upstream).empty() || !lock_upstream(upstream, will_be_busy)) {
        return {};
    }
    run.level(upstream);
    const bool is_level = level_position(sink.id, pg::LatestSnapshot()).has_value();
    return {.ends_transaction = true, .at_once = is_level ? std::optional(ship) : std::nullopt};
}

bool is_set_back(ObjectId sink) {
    const Timetable timetable;
    return settings::background && (awaits_retry(sink, timetable, GetCurrentTimestamp()) ||
                                    timetable.turn_of({Chore::Kind::ship, sink}).is_unfinished);
}

} // namespace cdc::control
