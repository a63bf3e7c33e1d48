#include "control/schedule/sink_position.hpp"

#include "capture/commit_log.hpp"
#include "capture/horizon.hpp"
#include "catalog/dependencies.hpp"
#include "control/schedule/run.hpp"
#include "store/read/subscriptions.hpp"
#include "store/schema/method.hpp"

namespace cdc::control {
namespace {

void add_upstream(ObjectId object, Set<ObjectId>& seen, Vector<catalog::Object>& upstream) {
    check_stack_depth();
    for (const ObjectId id : catalog::dependencies_of(object)) {
        if (std::optional<catalog::Object> input = seen.insert(id).second ? catalog::find_object(id) : std::nullopt) {
            add_upstream(id, seen, upstream);
            upstream.push_back(std::move(*input));
        }
    }
}

// A first load counts as a change, and so do commits that cleanup may have removed.
bool has_applied_above(ObjectId source, Lsn lsn, Snapshot snapshot) {
    const Lsn position = catalog::require_cursor(source, snapshot).lsn;
    return position > lsn && std::ranges::any_of(catalog::tables_feeding(source), [&](ObjectId table) {
               return catalog::instance_state(table).start_lsn > lsn ||
                      catalog::read_cursor(table, snapshot).value_or(catalog::Cursor{}).min_lsn - 1 > lsn ||
                      capture::first_commit(table, {lsn, position}, snapshot);
           });
}

// The last instant for which a table is known to lack no change, among those that have yet to reach its commit log.
TimestampTz recorded_until(ObjectId table, Snapshot snapshot) {
    const std::optional<catalog::Staleness> stale = catalog::staleness(table, snapshot);
    const TimestampTz until = stale ? stale->since : DT_NOEND;
    const catalog::InstanceState state = catalog::instance_state(table);
    const Lsn remote = catalog::read_cursor(table, snapshot).value_or(catalog::Cursor{}).remote_lsn;
    if (state.capture == catalog::transform_capture) {
        return remote == no_lsn ? until : std::min(until, remote - 1); // from there on its transform holds back
    }
    return state.enabled && !store::method_named(state.capture).can_compare() ? std::min(until, remote) : until;
}

} // namespace

Vector<catalog::Object> upstream_of(ObjectId object) {
    Set<ObjectId> seen;
    Vector<catalog::Object> upstream;
    add_upstream(object, seen, upstream);
    return upstream;
}

std::optional<Lsn> level_position(ObjectId sink, Snapshot snapshot) {
    const Vector<ObjectId> sources = catalog::dependencies_of(sink);
    Lsn level = last_lsn;
    for (const ObjectId id : sources) {
        const ObjectId transform = catalog::transform_of(id);
        const catalog::Object source = catalog::get_object(id);
        const catalog::Object maker = transform != 0 ? catalog::get_object(transform) : source;
        const std::optional<Lsn> through = applied_through(source, snapshot);
        // A model that is due and not in error is about to be recomputed.
        if (!through || (maker.is_model() && maker.due && maker.last_error.empty())) {
            return std::nullopt;
        }
        level = std::min({level, *through, next_instant(maker) - 1});
    }
    const bool is_level =
        level >= catalog::read_cursor(sink, snapshot).value_or(catalog::Cursor{}).lsn &&
        std::ranges::none_of(sources, [&](ObjectId id) { return has_applied_above(id, level, snapshot); });
    return is_level ? std::optional(level) : std::nullopt;
}

Lsn furthest_position(const Vector<catalog::Object>& upstream) {
    Lsn furthest = no_lsn;
    for (const catalog::Object& object : upstream) {
        furthest = std::max({furthest, catalog::read_cursor(object.id).value_or(catalog::Cursor{}).lsn,
                             object.task != 0 ? task_position(object.task) : no_lsn});
    }
    return furthest;
}

String find_obstacle(const Vector<catalog::Object>& upstream) {
    const Lsn furthest = furthest_position(upstream);
    const pg::LatestSnapshot snapshot;
    for (const catalog::Object& object : upstream) {
        const std::optional<Lsn> through = applied_through(object, snapshot);
        if (through && *through >= furthest && !(object.is_model() && object.due)) {
            continue;
        }
        if (is_paused(object)) {
            return text("{}, which is paused", object.display());
        }
        if (object.due && !object.last_error.empty()) {
            return text("{}, which is in error", object.display());
        }
        if (!through) {
            return text("{}, which is loading", object.display());
        }
    }
    return {};
}

TimestampTz complete_until(ObjectId sink, Lsn settled, Snapshot snapshot) {
    TimestampTz until = settled;
    for (const ObjectId source : catalog::dependencies_of(sink)) {
        for (const auto& [table, position] : positions_of(source, snapshot)) {
            until = std::min(until, recorded_until(table, snapshot));
            if (capture::CommitScan unapplied(table, {.after = position}, snapshot); unapplied.next()) {
                until = std::min(until, unapplied.row().time() - 1);
            }
        }
    }
    Set<ObjectId> upstream;
    for (const catalog::Object& object : upstream_of(sink)) {
        until = std::min(until, next_instant(object) - 1);
        upstream.insert(object.id);
    }
    return std::min(until, store::replicated_through(upstream, capture::read_horizon(snapshot), snapshot));
}

} // namespace cdc::control
