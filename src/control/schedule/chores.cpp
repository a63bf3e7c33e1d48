#include "control/schedule/chores.hpp"

#include "capture/horizon.hpp"
#include "control/schedule/run.hpp"
#include "control/schedule/sink_chores.hpp"
#include "pg/error.hpp"
#include "store/lifecycle/following.hpp"
#include "store/write/cleanup.hpp"

namespace cdc::control {
namespace {

using ChoreKind = Chore::Kind;

constexpr int64 first_retry_pause = USECS_PER_SEC;

// Each batch of a task looks through all commits since the task's cursor.
constexpr int64 longest_cursor_lag = 5 * USECS_PER_SEC;

// Whether a batch will take several times as long as starting a process. One that fills a size which was learned from
// earlier batches does so with any number of changes.
bool is_large(const ApplyBatch& batch, BatchSize size) {
    constexpr int64 many_changes = 20000;
    return batch.changes >= many_changes || (batch.changes >= size.changes() && size.changes() > BatchSize::smallest);
}

// Only workers take this lock. They use it in place of the task's own lock, which a long apply would keep from users.
LOCKTAG task_turn_tag(ObjectId task) {
    LOCKTAG tag = catalog::lock_tag(task);
    tag.locktag_field4 = 1;
    return tag;
}

bool take_task(ObjectId task) {
    const LOCKTAG tag = task_turn_tag(task);
    return LockAcquire(&tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

TimestampTz next_time(Chore chore, int64 interval, Timetable& timetable, TimestampTz now) {
    TimestampTz last = timetable.turn_of(chore).last;
    if (last == 0) {
        last = catalog::read_cursor(chore.object).value_or(catalog::Cursor{.applied_at = now}).applied_at;
        timetable.update(chore, [&](Turn& turn) { turn.last = turn.last == 0 ? last : turn.last; });
    }
    return last > GetCurrentTimestamp() ? now : last + interval; // the clock may have been set back
}

class ChoreRun {
public:
    ChoreRun(Chore chore, const catalog::Object& object, Timetable& timetable, FunctionRef<void()> before_large_batch)
        : chore_(chore), object_(object), timetable_(timetable), before_large_batch_(before_large_batch),
          turn_(timetable.turn_of(chore)) {}

    ChoreResult perform() {
        switch (chore_.kind) {
        case ChoreKind::task:
            apply_task();
            break;
        case ChoreKind::call:
            result_.follow_ups.push_back({ChoreKind::task, object_.id});
            timetable_.update(result_.follow_ups.back(), [](Turn& turn) { turn.has_more = true; });
            break;
        case ChoreKind::settle:
            settle_task();
            break;
        case ChoreKind::model:
            apply_model();
            break;
        case ChoreKind::ship:
            result_ = ship_piece(run_, object_, timetable_, before_large_batch_);
            break;
        case ChoreKind::level:
            result_ = level_sources(run_, object_, before_large_batch_);
            break;
        default:
            work_on_table();
        }
        note_failures();
        result_.has_applied = chore_.kind != ChoreKind::ship && !run_.results().empty();
        return std::move(result_);
    }

private:
    int64 elapsed() const { return GetCurrentTimestamp() - start_; }

    void apply_task() {
        if (object_.paused || !take_task(object_.id)) {
            return;
        }
        result_.ends_transaction = true;
        turn_ = timetable_.turn_of(chore_);
        const bool is_on_schedule = next_apply(object_, timetable_, start_) <= start_;
        if (!is_on_schedule && !turn_.has_more) {
            return;
        }
        const Lsn horizon = capture::publish_horizon(capture::WaitPolicy::go_on).highest;
        const ApplyBatch batch = next_batch(object_, horizon, {turn_.size.changes(), turn_.reached});
        if (is_large(batch, turn_.size)) {
            before_large_batch_();
        }
        const bool is_applied = apply_batch(batch);
        result_.has_more = is_applied && (batch.through < horizon || !run_.put_off().empty());
        timetable_.update(chore_, [&](Turn& turn) {
            turn.last = is_on_schedule ? start_ : turn.last;
            turn.has_more = result_.has_more || !is_applied;
            if (is_applied) {
                turn.reached = batch.through;
                turn.size.learn(batch.changes, elapsed());
            }
        });
    }

    void settle_task() {
        result_.ends_transaction = take_task(object_.id);
        if (result_.ends_transaction && !object_.paused) {
            apply_batch(next_batch(object_, timetable_.turn_of({ChoreKind::task, object_.id}).reached));
        }
    }

    // A table that has missed more than one batch catches up by itself, and only then moves with its task again.
    bool apply_batch(const ApplyBatch& batch) {
        return run_.apply_task(object_, batch, [&](const catalog::Object& table) {
            tried_.push_back(table.id);
            if (awaits_retry(table.id, timetable_, start_)) {
                return false;
            }
            if (table.due && !table.paused && missed_piece(table)) {
                result_.follow_ups.push_back({ChoreKind::catch_up, table.id});
                return false;
            }
            return true;
        });
    }

    // The first piece of what a table has missed; nothing if it has missed no more than one.
    std::optional<Piece> missed_piece(const catalog::Object& table) const {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table.id);
        const Lsn position = task_position(table.task);
        if (!cursor || cursor->lsn >= position) {
            return std::nullopt;
        }
        const int64 limit = timetable_.turn_of({ChoreKind::catch_up, table.id}).size.changes();
        const Piece piece = first_piece({table.id}, cursor->lsn, position, limit);
        return piece.through < position || piece.changes > limit ? std::optional(piece) : std::nullopt;
    }

    void apply_model() {
        // A new model needs a horizon past its sources' loads, whatever their schedule.
        // One that has missed an instant may have missed later ones.
        const TimestampTz now = GetCurrentTimestamp();
        const TimestampTz instant = object_.is_transform() ? last_due_instant() : next_instant(object_);
        const bool awaits_instant = instant <= now && instant > capture::read_horizon(pg::LatestSnapshot());
        if (object_.due || awaits_instant) {
            capture::publish_horizon(capture::WaitPolicy::go_on, awaits_instant ? now : DT_NOBEGIN);
        }
        result_.ends_transaction = run_.apply_model(object_, turn_.size.changes());
        const bool is_applied = run_.results().contains(object_.id);
        const Run::ModelPiece piece = run_.last_piece();
        result_.has_more = is_applied && piece.has_more;
        if (is_applied || turn_.has_more) {
            timetable_.update(chore_, [&](Turn& turn) {
                turn.has_more = result_.has_more;
                if (is_applied && piece.changes > 0) {
                    turn.size.learn(piece.changes, elapsed());
                }
            });
        }
    }

    void work_on_table() {
        if (!catalog::try_lock_object(object_.id)) {
            return;
        }
        result_.ends_transaction = true;
        if (chore_.kind == ChoreKind::cleanup) {
            clean_up();
        } else if (chore_.kind == ChoreKind::catch_up) {
            catch_up();
        } else {
            fetch();
        }
    }

    void clean_up() {
        const ErrorData* error = pg::attempt([&] {
            const std::optional<catalog::Object> table = catalog::find_object(object_.id);
            result_.has_more = table && store::clean_up(*table).has_more;
        });
        if (error != nullptr) {
            pg::report(WARNING, error->sqlerrcode,
                       text("could not clean up {}: {}", object_.display(), error->message));
        }
    }

    void catch_up() {
        if (const std::optional<Piece> piece = missed_piece(object_)) {
            run_.catch_up(object_.id, piece->through);
            result_.has_more = run_.results().contains(object_.id) && !run_.has_failed(object_.id);
            timetable_.update(chore_, [&](Turn& turn) { turn.size.learn(piece->changes, elapsed()); });
        } else {
            call_task();
        }
    }

    void fetch() {
        const bool compares = chore_.kind == ChoreKind::compare;
        const TimestampTz due_at = compares ? next_comparison(object_, timetable_, start_) : start_;
        if (due_at > start_ && object_.last_error.empty()) {
            return;
        }
        const bool is_first_load = !catalog::read_cursor(object_.id);
        const bool has_more = run_.fetch(object_.id, compares);
        const Chore next{ChoreKind::fetch, object_.id};
        if (compares && due_at <= start_) {
            timetable_.update(chore_, [&](Turn& turn) { turn.last = start_; });
        }
        if (has_more != timetable_.turn_of(next).has_more) {
            timetable_.update(next, [&](Turn& turn) { turn.has_more = has_more; });
        }
        if (has_more && compares) {
            result_.follow_ups.push_back(next);
        }
        result_.has_more = has_more && !compares;
        const Turn task = timetable_.turn_of({ChoreKind::task, object_.task});
        // A table is fetched for its task's turn, which doesn't wait for it.
        if (!is_first_load && (!compares || task.last >= due_at - USECS_PER_SEC) && has_fetched_changes()) {
            call_task();
        } else if (has_more && task.reached > task_position(object_.task) + longest_cursor_lag) {
            result_.follow_ups.push_back({ChoreKind::settle, object_.task});
        }
    }

    // Some changes get their LSN only as this transaction commits.
    bool has_fetched_changes() const {
        return !run_.has_failed(object_.id) && TransactionIdIsValid(GetTopTransactionIdIfAny());
    }

    void call_task() { result_.follow_ups.push_back({ChoreKind::call, object_.task}); }

    void note_failures() {
        for (const ObjectId id : tried_) {
            const Chore retry{ChoreKind::retry, id};
            if (run_.has_failed(id)) {
                timetable_.update(retry, [](Turn& turn) { turn.set_back(GetCurrentTimestamp(), first_retry_pause); });
            } else if (timetable_.turn_of(retry).setbacks > 0 &&
                       !catalog::find_object(id).value_or(catalog::Object{}).due) {
                timetable_.update(retry, [](Turn& turn) { turn = {}; });
            }
        }
    }

    const Chore chore_;
    const catalog::Object& object_;
    Timetable& timetable_;
    FunctionRef<void()> before_large_batch_;
    Turn turn_;
    const TimestampTz start_ = GetCurrentTimestamp();
    Run run_{Run::Mode::worker};
    Vector<ObjectId> tried_{chore_.object};
    ChoreResult result_;
};

} // namespace

int64 interval_of(const catalog::Object& task, const char* option) {
    return pg::microseconds_of(task.options.interval(option).value_or(Interval{}));
}

TimestampTz next_apply(const catalog::Object& task, Timetable& timetable, TimestampTz now) {
    return next_time({ChoreKind::task, task.id}, interval_of(task, "apply_interval"), timetable, now);
}

TimestampTz next_comparison(const catalog::Object& table, Timetable& timetable, TimestampTz now) {
    return next_time({ChoreKind::compare, table.id}, interval_of(catalog::get_object(table.task), "compare_interval"),
                     timetable, now);
}

bool is_task_taken(ObjectId task) {
    if (!take_task(task)) {
        return true;
    }
    const LOCKTAG tag = task_turn_tag(task);
    LockRelease(&tag, ExclusiveLock, false);
    return false;
}

bool awaits_retry(ObjectId object, const Timetable& timetable, TimestampTz now) {
    return timetable.turn_of({ChoreKind::retry, object}).must_wait(now);
}

ChoreResult do_chore(Chore chore, Timetable& timetable, FunctionRef<void()> before_large_batch) {
    if (chore.kind == ChoreKind::follow) {
        return {.ends_transaction = true, .has_more = store::retry_followed_table()};
    }
    const std::optional<catalog::Object> object = catalog::find_object(chore.object);
    if (!object || awaits_retry(chore.object, timetable, GetCurrentTimestamp())) {
        return {};
    }
    return ChoreRun(chore, *object, timetable, before_large_batch).perform();
}

} // namespace cdc::control
