#include "control/schedule/schedule.hpp"

#include "capture/commit_log.hpp"
#include "catalog/instance.hpp"
#include "control/schedule/checks.hpp"
#include "control/schedule/chores.hpp"
#include "control/schedule/run.hpp"
#include "control/upgrade/regenerate.hpp"
#include "sink/ship/ship.hpp"
#include "store/lifecycle/skipped_tables.hpp"
#include "store/schema/method.hpp"
#include "store/write/cleanup.hpp"

namespace cdc::control {
namespace {

using Kind = Chore::Kind;

constexpr int64 between_checks = USECS_PER_SEC;
constexpr int64 between_cleanups = 5 * USECS_PER_SEC;
constexpr int64 slice = USECS_PER_SEC / 10;

// How soon a worker looks again at a task that was due but that it couldn't apply.
constexpr int64 shortest_second_look = USECS_PER_SEC / 10;

// Long work is tried again at once after its first cancel, since no other work may have been waiting after all.
constexpr int64 first_overrun_pause = USECS_PER_SEC / 2;

template <class T>
T pop_front(Vector<T>& queue) {
    const T front = queue.front();
    queue.erase(queue.begin());
    return front;
}

} // namespace

void Schedule::add_slow(Chore chore) {
    if (in_slow_.insert(chore).second) {
        slow_.push_back({chore, timetable_.turn_of(chore).setbacks > 0});
    }
}

// A chore that has a backlog or takes long must not hold up the round.
void Schedule::add(Chore chore, Vector<Chore>& queue) {
    if (const Turn turn = timetable_.turn_of(chore); turn.has_more || turn.setbacks > 0) {
        add_slow(chore);
    } else {
        queue.push_back(chore);
    }
}

// Whether a chore that the workers share is due. If so, the chore counts as done now.
bool Schedule::take_turn(Chore chore, int64 interval, TimestampTz now) {
    const bool is_due = std::abs(now - timetable_.turn_of(chore).last) >= interval;
    if (is_due) {
        timetable_.update(chore, [&](Turn& turn) { turn.last = now; });
    }
    return is_due;
}

void Schedule::plan_housekeeping(TimestampTz now) {
    if (take_turn({Kind::checks}, between_checks, now)) {
        upgrade_outdated();
        check_next_tables();
        if (!store::tables_to_retry(1).empty()) {
            add_slow({Kind::follow});
        }
    }
    if (take_turn({Kind::cleanup}, between_cleanups, now)) {
        store::clean_up_catalog();
        for (const catalog::Object& table : catalog::objects_of_kind(catalog::kind::table)) {
            if (store::may_need_cleanup(table)) {
                add_slow({Kind::cleanup, table.id});
            }
        }
    }
}

// Returns whether the task's turn has come.
bool Schedule::plan_task(const catalog::Object& task, TimestampTz now) {
    const Chore chore{Kind::task, task.id};
    const int64 interval = interval_of(task, "apply_interval");
    const TimestampTz due_at = next_apply(task, timetable_, now);
    if (due_at > now && !timetable_.turn_of(chore).has_more) {
        next_round_ = std::min(next_round_, due_at);
        if (due_at < next_known_work_ &&
            capture::first_commit(std::nullopt, {.after = task_position(task.id)}, pg::LatestSnapshot())) {
            next_known_work_ = due_at;
        }
        return false;
    }
    const bool is_taken = colleagues_.exist() && is_task_taken(task.id);
    const bool may_be_put_off = is_taken || timetable_.turn_of(chore).setbacks > 0;
    const TimestampTz next = due_at > now ? due_at : now + interval;
    next_round_ = std::min(next_round_, may_be_put_off ? std::max(next, now + shortest_second_look) : next);
    if (!is_taken) {
        add(chore, tasks_);
    }
    return due_at <= now;
}

// A first load doesn't wait for its task's turn, nor does a fetch that is half done.
void Schedule::plan_fetch(const catalog::Object& table, bool task_is_due, TimestampTz now) {
    if (awaits_retry(table.id, timetable_, now) || is_paused(table)) {
        return;
    }
    const bool compares = store::method_of(table.id).compares_on_schedule();
    const TimestampTz comparison = compares ? next_comparison(table, timetable_, now) : DT_NOEND;
    const Chore fetch{Kind::fetch, table.id};
    if (compares && (comparison <= now || !table.last_error.empty())) {
        add_slow({Kind::compare, table.id});
    } else if (task_is_due || timetable_.turn_of(fetch).has_more || !catalog::read_cursor(table.id)) {
        add_slow(fetch);
    }
    if (comparison > now) {
        next_round_ = std::min(next_round_, comparison);
        next_known_work_ = std::min(next_known_work_, comparison);
    }
    if (!store::method_of(table.id).can_compare()) {
        next_known_work_ = std::min(next_known_work_, next_round_);
    }
}

void Schedule::plan_models() {
    models_may_have_work_ = false;
    for (const ObjectId model : model_watch_.with_work()) {
        add({Kind::model, model}, models_);
    }
    plan_sinks();
}

void Schedule::plan_sinks() {
    sink::close_idle_connections();
    for (const catalog::Object& sink : catalog::objects_of_kind(catalog::kind::sink)) {
        if (!sink.paused && !awaits_retry(sink.id, timetable_, GetCurrentTimestamp())) {
            add_slow({Kind::ship, sink.id});
        }
    }
}

// Returns false if there is nothing that could ever need work.
bool Schedule::plan_round(TimestampTz now) {
    colleagues_.will_plan();
    next_round_ = now + USECS_PER_SEC;
    next_known_work_ = DT_NOEND;
    time_on_models_ = time_on_slow_ = 0;
    plan_housekeeping(now);
    const Vector<catalog::Object> tasks = catalog::objects_of_kind(catalog::kind::task);
    running_tasks_ =
        std::count_if(tasks.begin(), tasks.end(), [](const catalog::Object& task) { return !task.paused; });
    Set<ObjectId> due_tasks;
    for (const catalog::Object& task : tasks) {
        if (!task.paused && plan_task(task, now)) {
            due_tasks.insert(task.id);
        }
    }
    for (const ObjectId id : tables_to_fetch()) {
        if (const std::optional<catalog::Object> table = catalog::find_object(id)) {
            plan_fetch(*table, due_tasks.contains(table->task), now);
        }
    }
    if (models_.empty()) {
        plan_models();
    } else {
        models_may_have_work_ = true;
        plan_sinks();
    }
    return !tasks.empty() || has_chores() || !catalog::all_models().empty();
}

bool Schedule::is_time_for_round(TimestampTz now) const {
    if (now < next_round_ && next_round_ <= now + USECS_PER_SEC) {
        return !has_chores() && !models_may_have_work_;
    }
    return tasks_.empty() && (models_.empty() || time_on_models_ >= slice) && (slow_.empty() || time_on_slow_ >= slice);
}

Colleagues::Waiting Schedule::waiting(TimestampTz now) const {
    const auto is_long = [](const SlowChore& each) { return each.is_long; };
    const bool has_short = !tasks_.empty() || !models_.empty() || !std::all_of(slow_.begin(), slow_.end(), is_long);
    return {has_short ? now : next_known_work_, std::any_of(slow_.begin(), slow_.end(), is_long)};
}

// perform(), do_slow() and do_next() return whether the transaction should end here.
bool Schedule::perform(Chore chore, Lane lane) {
    Colleagues::Waiting left = waiting(GetCurrentTimestamp());
    left.is_for_all_commits = chore.kind == Kind::task && running_tasks_ == 1;
    colleagues_.will_work(left, lane == Lane::long_work);
    last_chore_ = chore;
    const ChoreResult result = do_chore(chore, timetable_, [&] { colleagues_.will_be_busy(); });
    if (lane == Lane::long_work && result.ends_transaction) {
        timetable_.update(chore, [](Turn& turn) { turn.setbacks = 0; });
    }
    // The readers of a model come after it in its round, but another worker may have passed over them meanwhile.
    const bool readers_follow = chore.kind == Kind::model && lane == Lane::round && !colleagues_.exist();
    models_may_have_work_ = models_may_have_work_ || (result.has_applied && !readers_follow);
    std::for_each(result.follow_ups.begin(), result.follow_ups.end(), [&](Chore next) { add_slow(next); });
    if (result.has_more) {
        add_slow(chore);
    }
    at_once_ = result.at_once;
    return result.ends_transaction;
}

// Long work that must wait is dropped, since a later round finds it again.
bool Schedule::do_slow(SlowChore next) {
    using LongWork = Colleagues::LongWork;
    const TimestampTz now = GetCurrentTimestamp();
    const Turn turn = timetable_.turn_of(next.chore);
    const LongWork verdict = turn.setbacks > 0 ? colleagues_.long_work() : LongWork::allowed;
    if (turn.setbacks > 0 && !next.has_yielded && waiting(now).short_work_from <= now) {
        slow_.push_back({next.chore, true, true});
        return false;
    }
    in_slow_.erase(next.chore);
    if (verdict == LongWork::forbidden ||
        (verdict == LongWork::if_nothing_waits && turn.setbacks > 1 && turn.must_wait(now))) {
        return false;
    }
    return perform(next.chore, turn.setbacks > 0 ? Lane::long_work : Lane::slow);
}

bool Schedule::do_next() {
    if (!tasks_.empty()) {
        return perform(pop_front(tasks_), Lane::round);
    }
    const bool takes_model = !models_.empty() && (slow_.empty() || time_on_models_ < time_on_slow_ + slice);
    const TimestampTz start = GetCurrentTimestamp();
    const bool ends_transaction = takes_model ? perform(pop_front(models_), Lane::round) : do_slow(pop_front(slow_));
    (takes_model ? time_on_models_ : time_on_slow_) += std::abs(GetCurrentTimestamp() - start);
    return ends_transaction;
}

std::optional<TimestampTz> Schedule::step() {
    const TimestampTz now = GetCurrentTimestamp();
    catalog::hold_positions();
    if (const std::optional<Chore> last = std::exchange(last_chore_, std::nullopt);
        std::exchange(has_overrun_, false) && last) {
        timetable_.update(*last, [&](Turn& turn) {
            turn.set_back(now, first_overrun_pause);
            turn.size = {};
            turn.has_more = true;
        });
        next_round_ = now;
        time_on_models_ = time_on_slow_ = slice;
    }
    if (const std::optional<Chore> next = std::exchange(at_once_, std::nullopt)) {
        const bool is_queued = in_slow_.contains(*next);
        do_slow({*next, timetable_.turn_of(*next).setbacks > 0, true});
        if (is_queued) {
            in_slow_.insert(*next);
        }
        return now;
    }
    if (is_time_for_round(now)) {
        if (!plan_round(now)) {
            return std::nullopt;
        }
    } else if (models_.empty() && models_may_have_work_) {
        plan_models();
    }
    // What housekeeping has written must not stay locked through a chore.
    for (bool ends = TransactionIdIsValid(GetTopTransactionIdIfAny()); !ends && has_chores();) {
        ends = do_next();
    }
    return has_chores() || models_may_have_work_ || at_once_ ? now : next_round_;
}

} // namespace cdc::control
