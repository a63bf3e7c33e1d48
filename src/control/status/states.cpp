#include "control/status/states.hpp"

#include "catalog/dependencies.hpp"
#include "control/schedule/run.hpp"
#include "catalog/cursor.hpp"
#include "catalog/restore.hpp"
#include "control/schedule/copy_progress.hpp"
#include "store/health/health.hpp"
#include "store/schema/method.hpp"

namespace cdc::control {
namespace {

// The earliest stale mark of each table. The marks have no index, so asking for each table would take quadratic time.
Map<ObjectId, catalog::Staleness> earliest_marks() {
    const Sql since = catalog::has_column("stale_marks", "since") ? Sql("since") : Sql("now()");
    const Sql query =
        sql("SELECT object_id, {since}, reason FROM cdc.stale_marks ORDER BY 1, 2, ctid", {{"since", since}});
    const pg::RunAs extension(catalog::owner());
    Map<ObjectId, catalog::Staleness> marks;
    for (const pg::Row& row : pg::query(query, {}, {.see = pg::See::active})) {
        marks.try_emplace(row.get<int32>(0), catalog::Staleness{row.get<int64>(1), row.get<String>(2)});
    }
    return marks;
}

} // namespace

bool has_state(const catalog::Object& object) {
    return object.is_model() || object.kind == catalog::kind::sink ||
           (object.kind == catalog::kind::table && catalog::transform_of(object.id) == 0);
}

States::States(Snapshot snapshot, Pauses pauses) : snapshot_(snapshot), pauses_(pauses), marks_(earliest_marks()) {}

// Why an object's rows may differ from what they should be, although nothing is pending.
State States::soundness_of(const catalog::Object& object) const {
    if (catalog::is_being_restored()) {
        return {"stale", "the database is being restored", {}, catalog::state_since(object.id)};
    }
    if (object.kind == catalog::kind::sink) {
        return {};
    }
    std::optional<store::Defect> defect = store::find_defect(object.id, snapshot_);
    // Nothing is locked, so the first look may have met DDL as it committed.
    if (defect) {
        AcceptInvalidationMessages();
        defect = store::find_defect(object.id, pg::LatestSnapshot());
    }
    const auto mark = marks_.find(object.id);
    const bool is_marked = mark != marks_.end();
    const TimestampTz since = is_marked ? mark->second.since
                                        : catalog::read_cursor(object.id, snapshot_)
                                              .value_or(catalog::Cursor{.applied_at = GetCurrentTimestamp()})
                                              .applied_at;
    if (defect && defect->needs_user) {
        return {"error", defect->hint, defect->reason, since, defect->reason};
    }
    if (is_marked || defect) {
        const String found = defect ? defect->reason : String();
        return {"stale", is_marked ? mark->second.reason : found, {}, since, found, is_marked};
    }
    if (const std::optional<store::Delay> delay = store::method_of(object.id).delay(object.id)) {
        return {"stale", delay->reason, {}, delay->since};
    }
    return {};
}

State States::own_state(const catalog::Object& object) const {
    if (object.kind == catalog::kind::table && !catalog::instance_state(object.id).enabled) {
        return {"disabled", {}, object.last_error};
    }
    State state = soundness_of(object);
    state.error = state.error.empty() ? object.last_error : state.error;
    if (pauses_ == Pauses::shown && is_paused(object)) {
        state.name = "paused";
    } else if (!state.error.empty()) {
        state.name = "error";
    } else if (!catalog::read_cursor(object.id, snapshot_) || (object.is_model() && object.due) ||
               (object.kind == catalog::kind::sink && !awaited_copies(object, snapshot_).empty())) {
        state.name = "loading";
    }
    return state;
}

std::optional<States::Delay> States::delay_by(ObjectId id) {
    check_stack_depth();
    if (const auto known = delays_.find(id); known != delays_.end()) {
        return known->second;
    }
    std::optional<Delay> delay = delay_by_inputs(id);
    const std::optional<catalog::Object> input = catalog::find_object(id);
    if (const State state = input && !delay && has_state(*input) ? own_state(*input) : State();
        StringView(state.name) != "streaming") {
        const ObjectId halted = StringView(state.name) == "paused" && !input->paused ? input->task : id;
        delay = {text("{}, which is {}", input->display(), StringView(state.name) == "error" ? "in error" : state.name),
                 state.since ? *state.since : catalog::state_since(halted).value_or(GetCurrentTimestamp())};
    }
    return delays_[id] = delay;
}

std::optional<States::Delay> States::delay_by_inputs(ObjectId model) {
    std::optional<Delay> longest;
    for (const ObjectId input : catalog::dependencies_of(model)) {
        if (std::optional<Delay> delay = delay_by(input); delay && (!longest || delay->since < longest->since)) {
            longest = std::move(delay);
        }
    }
    return longest;
}

State States::of(const catalog::Object& object) {
    State state = own_state(object);
    if (const std::optional<Delay> delay =
            object.kind != catalog::kind::table ? delay_by_inputs(object.id) : std::nullopt) {
        state.name = StringView(state.name) == "streaming" ? "stale" : state.name;
        state.reason = text("it depends on {}", delay->cause);
        state.since = delay->since;
    }
    return state;
}

} // namespace cdc::control
