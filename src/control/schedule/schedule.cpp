#include "control/schedule/schedule.hpp"

#include "control/schedule/model_graph.hpp"
#include "control/schedule/run.hpp"
#include "capture/horizon.hpp"
#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"
#include "pg/error.hpp"
#include "store/write/cleanup.hpp"
#include "control/schedule/checks.hpp"
#include "control/upgrade/regenerate.hpp"
#include "store/schema/method.hpp"

namespace cdc::control {
namespace {

// Keeps a worker's transactions short while it catches up.
constexpr int64 changes_per_batch = 1000000;

constexpr int64 between_cleanups = 5 * USECS_PER_SEC;
constexpr int64 first_pause = USECS_PER_SEC;
constexpr int64 longest_pause = 16 * USECS_PER_SEC;

} // namespace

// After a restart, the count runs from when the object last applied something.
bool Schedule::is_time(Map<ObjectId, TimestampTz>& last_times, ObjectId id, const Interval& every, TimestampTz now) {
    if (!last_times.contains(id)) {
        last_times[id] = catalog::read_cursor(id).value_or(catalog::Cursor{.applied_at = now}).applied_at;
    }
    TimestampTz& last = last_times[id];
    const int64 interval = pg::microseconds_of(every);
    const bool is_due = now >= last + interval || now < last;
    last = is_due ? now : last;
    next_round_ = std::min(next_round_, last + interval);
    return is_due;
}

bool Schedule::must_wait(ObjectId id, TimestampTz now) const {
    const auto retry = retries_.find(id);
    return retry != retries_.end() && now < retry->second.at && retry->second.at <= now + longest_pause;
}

void Schedule::note_outcome(ObjectId id, bool failed, TimestampTz now) {
    if (failed) {
        const int64 pause = retries_.contains(id) ? std::min(retries_[id].pause * 2, longest_pause) : first_pause;
        retries_[id] = {now + pause, pause};
    } else if (const std::optional<catalog::Object> object = catalog::find_object(id); !object || !object->due) {
        retries_.erase(id);
    }
}

// A first load doesn't wait for its task's turn.
void Schedule::plan_fetch(const catalog::Object& table, bool task_is_due, TimestampTz now) {
    if (must_wait(table.id, now) || is_paused(table)) {
        return;
    }
    const Interval every = catalog::get_object(table.task).options.interval("compare_interval").value_or(Interval{});
    if (store::method_of(table.id).compares_on_schedule() &&
        (is_time(last_compared_, table.id, every, now) || !table.last_error.empty())) {
        round_.push_back({Item::Kind::compare, table.id});
    } else if (task_is_due || !catalog::read_cursor(table.id)) {
        round_.push_back({Item::Kind::fetch, table.id});
    }
}

// Each round takes one step for each table, so that apply goes on between the steps.
void Schedule::plan_cleanup(TimestampTz now) {
    if (now < next_cleanup_ && next_cleanup_ <= now + between_cleanups) {
        return;
    }
    next_cleanup_ = now + between_cleanups;
    store::clean_up_catalog();
    for (const catalog::Object& table : catalog::objects_of_kind(catalog::kind::table)) {
        if (store::may_need_cleanup(table)) {
            round_.push_back({Item::Kind::cleanup, table.id});
        }
    }
}

void Schedule::clean_up(ObjectId table, TimestampTz now) {
    if (!catalog::try_lock_object(table)) {
        return;
    }
    const ErrorData* error = pg::attempt([&] {
        if (const std::optional<catalog::Object> object = catalog::find_object(table);
            object && store::clean_up(*object).has_more) {
            next_cleanup_ = next_round_ = now;
        }
    });
    if (error != nullptr) {
        pg::report(WARNING, error->sqlerrcode,
                   text("could not clean up {}: {}", catalog::get_object(table).display(), error->message));
    }
}

// Returns false if there is nothing that could ever need work.
bool Schedule::plan_round(TimestampTz now) {
    next_round_ = now + USECS_PER_SEC;
    if (now >= next_check_ || next_check_ > next_round_) {
        next_check_ = next_round_;
        upgrade_outdated();
        check_next_tables();
    }
    const Vector<catalog::Object> tasks = catalog::objects_of_kind(catalog::kind::task);
    Vector<ObjectId> due_tasks;
    for (const catalog::Object& task : tasks) {
        if (!task.paused &&
            is_time(last_applied_, task.id, task.options.interval("apply_interval").value_or(Interval{}), now)) {
            due_tasks.push_back(task.id);
        }
    }
    for (const ObjectId id : tables_to_fetch()) {
        if (const std::optional<catalog::Object> table = catalog::find_object(id)) {
            plan_fetch(*table, contains(due_tasks, table->task), now);
        }
    }
    for (const ObjectId task : due_tasks) {
        round_.push_back({Item::Kind::task, task});
    }
    for (const ObjectId model : ModelGraph().with_work()) {
        round_.push_back({Item::Kind::model, model});
    }
    plan_cleanup(now);
    std::reverse(round_.begin(), round_.end());
    return !tasks.empty() || !round_.empty();
}

// Returns whether the transaction should end here.
bool Schedule::work_on(Item item, TimestampTz now) {
    const std::optional<catalog::Object> object = catalog::find_object(item.object);
    if (!object || must_wait(item.object, now)) {
        return false;
    }
    Run run(Run::Mode::worker);
    Vector<ObjectId> tried{item.object};
    bool worked = true;
    if (item.kind == Item::Kind::task) {
        const auto include = [&](const catalog::Object& table) {
            tried.push_back(table.id);
            return !must_wait(table.id, now);
        };
        const Lsn horizon = capture::publish_horizon(capture::WaitPolicy::go_on).highest;
        Lsn& reached = reached_[item.object];
        const ApplyBatch batch = next_batch(*object, horizon, {changes_per_batch, reached});
        reached = batch.through;
        run.apply_task(*object, batch, include);
        if (batch.through < horizon) {
            last_applied_[item.object] = DT_NOBEGIN / 2;
            next_round_ = now;
        }
    } else if (item.kind == Item::Kind::model) {
        // A new model needs a horizon past its sources' loads, whatever their schedule.
        if (object->due) {
            capture::publish_horizon(capture::WaitPolicy::go_on);
        }
        worked = run.apply_model(*object);
    } else if (item.kind == Item::Kind::cleanup) {
        clean_up(item.object, now);
    } else {
        run.fetch(item.object, item.kind == Item::Kind::compare);
    }
    for (const ObjectId id : tried) {
        if (run.has_failed(id) || retries_.contains(id)) {
            note_outcome(id, run.has_failed(id), GetCurrentTimestamp());
        }
    }
    return worked;
}

std::optional<TimestampTz> Schedule::step() {
    const TimestampTz now = GetCurrentTimestamp();
    catalog::hold_positions();
    if (round_.empty() && !plan_round(now)) {
        return std::nullopt;
    }
    for (bool worked = false; !worked && !round_.empty();) {
        const Item item = round_.back();
        round_.pop_back();
        worked = work_on(item, now);
    }
    return round_.empty() ? next_round_ : now;
}

} // namespace cdc::control
