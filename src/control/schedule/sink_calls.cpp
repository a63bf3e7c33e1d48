#include "control/schedule/sink_calls.hpp"

#include "control/schedule/sink_chores.hpp"
#include "control/schedule/sink_position.hpp"
#include "pg/error.hpp"

namespace cdc::control {
namespace {

// A worker's shipment to a target that answers is usually over within this time.
bool lock_soon(ObjectId sink) {
    constexpr int tries = 100;
    constexpr long pause_microseconds = 5000;
    for (int attempt = 0; attempt < tries; ++attempt) {
        if (!is_set_back(sink) && catalog::try_lock_object(sink)) {
            return true;
        }
        CHECK_FOR_INTERRUPTS();
        pg_usleep(pause_microseconds);
    }
    return false;
}

String waits_for(const catalog::Object& sink, const String& obstacle) {
    return text("{} waits for {}", sink.display(), obstacle.empty() ? "its sources to reach one LSN" : obstacle);
}

} // namespace

bool ship_if_level(Run& run, ObjectId sink, bool takes_over) {
    BatchSize size;
    for (Run::Shipping shipping{.has_more = true}; shipping.has_more;) {
        const TimestampTz start = GetCurrentTimestamp();
        shipping = run.ship(
            sink, {.piece_keys = size.changes(), .takes_over = std::exchange(takes_over, false), .on_delay = [] {}});
        if (shipping.is_uneven) {
            return false;
        }
        size.learn(shipping.keys_copied, GetCurrentTimestamp() - start);
    }
    return true;
}

void ship_named(Run& run, const catalog::Object& sink, bool takes_over) {
    if (ship_if_level(run, sink.id, takes_over)) {
        return;
    }
    // A worker may have applied some of the sources further while this call waited for their locks.
    run.level(upstream_of(sink.id));
    if (!ship_if_level(run, sink.id, takes_over)) {
        pg::report(takes_over ? ERROR : WARNING, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   waits_for(sink, find_obstacle(upstream_of(sink.id))));
    }
}

void ship_in_passing(Run& run, const catalog::Object& sink) {
    if (!lock_soon(sink.id)) {
        pg::report(WARNING, ERRCODE_WARNING,
                   text("{} is left to the worker, which waits for its target", sink.display()),
                   {.hint = "Pass its name to cdc_apply to wait for it."});
    } else if (!ship_if_level(run, sink.id)) {
        pg::report(WARNING, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   waits_for(sink, find_obstacle(upstream_of(sink.id))));
    }
}

} // namespace cdc::control
