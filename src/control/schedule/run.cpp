#include "control/schedule/run.hpp"

#include "catalog/dependencies.hpp"
#include "control/models/model_ops.hpp"
#include "control/models/restate.hpp"
#include "control/schedule/lock_budget.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/write/apply.hpp"
#include "store/load/load.hpp"
#include "store/health/health.hpp"
#include "store/schema/method.hpp"
#include "control/schedule/dropped_partitions.hpp"
#include "store/ddl/takeover.hpp"
#include "control/models/comments.hpp"

extern "C" {
#include "pgstat.h"
}

namespace cdc::control {
namespace {

// How long a table that someone else has locked may hold up the rest of its task.
constexpr int64 longest_wait_for_table = 5 * USECS_PER_SEC;

// Locks the tables of a task, which move together as far as the lock table has room. False if the task should wait for
// whoever holds one of them, or that room. A table that is stale, or has missed its turn by long, drops out instead.
bool lock_together(const catalog::Object& task, const Vector<catalog::Object>& tables, const Set<ObjectId>& wanted,
                   Lsn through) {
    const int64 interval = pg::microseconds_of(task.options.interval("apply_interval").value_or(Interval{}));
    const Lsn overdue = std::max(through, GetCurrentTimestamp()) - interval - longest_wait_for_table;
    const auto can_wait = [&](const catalog::Object& table) {
        const pg::LatestSnapshot snapshot;
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table.id, snapshot);
        return cursor && !table.paused && !catalog::is_stale(table.id, snapshot) &&
               capture::first_commit(table.id, {cursor->lsn, through}, snapshot).value_or(no_lsn) >= overdue;
    };
    if (tables.size() > 1 && !LockBudget::of_transaction().reserve(wanted) &&
        std::all_of(tables.begin(), tables.end(), can_wait)) {
        return false;
    }
    return std::all_of(tables.begin(), tables.end(), [&](const catalog::Object& table) {
        return !wanted.contains(table.id) || catalog::try_lock_object(table.id) || !can_wait(table);
    });
}

// Whether a table or model will be looked at again without a new commit. The caller holds its lock.
bool is_recalled(ObjectId id) {
    const std::optional<catalog::Object> object = catalog::find_object(id);
    return !object || object->paused || object->due;
}

} // namespace

bool Run::admit(ObjectId id, const Vector<ObjectId>& inputs, bool reads_all, ObjectId own_store) {
    const bool has_room =
        (!locked_ || locked_->contains(id)) && LockBudget::of_transaction().admit(id, inputs, reads_all, own_store);
    if (!has_room) {
        put_off_.insert(id);
    }
    return has_room;
}

bool Run::lock(ObjectId id) const {
    if (mode_ == Mode::worker) {
        return catalog::try_lock_object(id);
    }
    catalog::lock_object(id);
    return true;
}

bool Run::run_target(ObjectId id, FunctionRef<std::optional<String>(const catalog::Object&)> work) {
    if (!admit(id) || !lock(id)) {
        return false;
    }
    visited_.insert(id);
    std::optional<catalog::Object> object = catalog::find_object(id);
    if (!object || is_paused(*object) || has_failed(id)) {
        return is_recalled(id);
    }
    if (mode_ == Mode::worker) {
        pgstat_report_activity(
            STATE_RUNNING,
            text("{} {}", object->kind == catalog::kind::sink ? "shipping" : "applying", object->display()).c_str());
    }
    std::optional<String> problem;
    ErrorData* error = pg::attempt([&] { problem = work(*object); });
    if (error != nullptr && id == named_) {
        ReThrowError(error);
    }
    if (error != nullptr && mode_ == Mode::worker && put_off_.contains(id)) {
        return false;
    }
    // The work may have saved the object.
    object = catalog::get_object(id);
    if (error != nullptr) {
        failed_.insert(id);
        record_state(*object, true, error->sqlerrcode, error->message);
    } else if (problem) {
        record_state(*object, false, ERRCODE_DATA_EXCEPTION, *problem);
    }
    return true;
}

void Run::record_state(catalog::Object& object, bool due, int sqlstate, const String& error) {
    const bool is_news = error != object.last_error;
    if (!error.empty() && (is_news || mode_ == Mode::caller)) {
        pg::report(object.id == named_ ? ERROR : WARNING, sqlstate,
                   text("{} is in error: {}", object.display(), error));
    }
    if (is_news && !error.empty()) {
        catalog::log_error(object, sqlstate, error);
    }
    if (is_news || due != object.due) {
        const bool flips = error.empty() != object.last_error.empty();
        object.due = due;
        object.last_error = error;
        catalog::update_object(object);
        if (flips) {
            catalog::note_new_state(object.id);
        }
    }
}

Applied& Run::result_for(const catalog::Object& object) {
    return results_.try_emplace(object.id, Applied{object.name, object.kind}).first->second;
}

bool Run::fetch(ObjectId table, bool compare) {
    const store::Pace pace = mode_ == Mode::worker ? store::Pace::one_piece : store::Pace::at_once;
    bool has_more = false;
    run_target(table, [&](const catalog::Object& object) -> std::optional<String> {
        // A worker commits a reshaped store before it compares, so that the table's writers record their changes again.
        if (store::finish_takeover(table) && mode_ == Mode::worker) {
            has_more = true;
            return std::nullopt;
        }
        const catalog::Instance instance = catalog::get_instance(table);
        if (instance.source == InvalidOid || instance.start_lsn == no_lsn) {
            return std::nullopt;
        }
        const bool is_first = !catalog::read_cursor(table);
        if (is_first) {
            store::require_mendable(table);
            const std::optional<int64> rows = store::load_later(instance, pace);
            if (!rows) {
                has_more = true;
                return std::nullopt;
            }
            result_for(object) = {object.name, object.kind, true, *rows, instance.start_lsn};
        }
        has_more = instance.enabled &&
                   (forget_dropped_partitions(instance, pace) ||
                    store::method_of(instance).fetch(instance, compare && !is_first, mode_ == Mode::caller));
        return std::nullopt;
    });
    return has_more;
}

void Run::forget_partitions(ObjectId table) {
    run_target(table, [&](const catalog::Object&) -> std::optional<String> {
        forget_dropped_partitions(catalog::get_instance(table), store::Pace::at_once);
        return std::nullopt;
    });
}

bool Run::apply_table(ObjectId table, Lsn through) {
    return run_target(table, [&](const catalog::Object& object) -> std::optional<String> {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table);
        if (!cursor) {
            return std::nullopt;
        }
        // The table's task may have gone further without the table, and won't look back.
        const capture::Range range{cursor->lsn, std::max(through, task_position(object.task))};
        const bool has_work = capture::first_commit(table, range, pg::LatestSnapshot()).has_value();
        if (has_work || table == named_) {
            const int64 changes = has_work ? store::apply_changes(catalog::get_instance(table), range) : 0;
            Applied& result = result_for(object);
            result.changes += changes;
            result.lsn = std::max(range.through, cursor->lsn);
        }
        return String();
    });
}

void Run::catch_up(ObjectId table, Lsn through) {
    run_target(table, [&](const catalog::Object& object) -> std::optional<String> {
        if (const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table);
            cursor && cursor->lsn < through) {
            result_for(object).changes += store::apply_changes(catalog::get_instance(table), {cursor->lsn, through});
            catalog::Object latest = catalog::get_object(table);
            record_state(latest, latest.due, ERRCODE_SUCCESSFUL_COMPLETION, {});
        }
        return std::nullopt;
    });
}

bool Run::apply_task(const catalog::Object& task, const ApplyBatch& batch,
                     FunctionRef<bool(const catalog::Object&)> include) {
    if (mode_ == Mode::worker) {
        spread_noted_comments();
    }
    LockBudget& budget = LockBudget::of_transaction();
    Vector<catalog::Object> tables;
    Vector<ObjectId> ids;
    Vector<std::pair<ObjectId, bool>> left_out; // and whether this run may lock it
    for (const catalog::Object& table : batch.tables) {
        if (const bool is_included = include(table); is_included && !table.paused) {
            tables.push_back(table);
            ids.push_back(table.id);
        } else {
            left_out.emplace_back(table.id, is_included || mode_ == Mode::worker);
        }
    }
    if (mode_ == Mode::worker) {
        keep_to(budget.worth_locking(ids));
        if (!lock_together(task, tables, *locked_, batch.through)) {
            return false;
        }
    }
    // The task's cursor stays before the first change that is neither applied nor recalled.
    const Lsn position = task_position(task.id);
    Lsn reached = batch.through;
    const auto stay_before = [&](ObjectId table) {
        reached = std::min(reached, first_waiting(table, position, reached).value_or(reached + 1) - 1);
    };
    for (const ObjectId table : ids) {
        if (!apply_table(table, batch.through)) {
            stay_before(table);
        }
    }
    for (const auto& [table, may_lock] : left_out) {
        if (first_waiting(table, position, reached) &&
            !(may_lock && budget.admit_lock() && catalog::try_lock_object(table) && is_recalled(table))) {
            stay_before(table);
        }
    }
    const auto is_behind = [&] {
        return catalog::read_cursor(task.id).value_or(catalog::Cursor{.lsn = last_lsn}).lsn < reached;
    };
    if (is_behind() && catalog::try_lock_object(task.id) && is_behind()) {
        catalog::advance_cursor(task.id, reached);
    }
    return true;
}

// Only the changes of captured tables are counted, so a model that reads none, such as a cube, takes all in one go.
Lsn Run::end_of_piece(const catalog::Object& model, Lsn after, Lsn through, int64 most_changes) {
    if (most_changes == PG_INT64_MAX || model.due) {
        return through;
    }
    const Piece piece = first_piece(catalog::dependencies_of(model.id), after, through, most_changes);
    last_piece_ = {piece.changes, piece.through < through};
    return piece.through;
}

bool Run::apply_model(const catalog::Object& model, int64 most_changes) {
    const std::optional<Lsn> first_bound = model.id == named_ || model.paused ? std::nullopt : model_bound(model);
    if (model.id != named_ && (model.paused || (!first_bound && (model.last_error.empty() || mode_ == Mode::worker)))) {
        return false;
    }
    const Set<ObjectId> locks = catalog::with_input_models(model.id);
    // The bound takes a look at each input. It stands if no other session can have moved these models since.
    const bool was_locked = std::all_of(locks.begin(), locks.end(), [](ObjectId id) {
        return pg::compat::holds_lock(catalog::lock_tag(id), ExclusiveLock);
    });
    const ObjectId own_store = model.is_transform() ? catalog::store_of(model.id) : 0;
    if (!admit(model.id, catalog::dependencies_of(model.id), model.due, own_store) ||
        !std::all_of(locks.begin(), locks.end(), [&](ObjectId id) { return lock(id); })) {
        return true;
    }
    run_target(model.id, [&](const catalog::Object& object) -> std::optional<String> {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object.id);
        std::optional<Lsn> through =
            first_bound && was_locked && object.due == model.due ? first_bound : model_bound(object);
        if (!through) {
            if (cursor && object.id == named_) {
                result_for(object).lsn = applied_through(object, pg::LatestSnapshot()).value_or(cursor->lsn);
            }
            return object.due ? std::nullopt : std::optional(object.last_error);
        }
        through = cursor ? end_of_piece(object, cursor->lsn, *through, most_changes) : through;
        const pg::RunAs owner(catalog::owner_of(object));
        owner.settings().pin_formats();
        catalog::hold_tables(object.id);
        store::require_mendable(object.id);
        const pg::LatestSnapshot snapshot;
        const model::Outcome outcome =
            ops_of(object).apply(object, cursor ? std::optional(cursor->lsn) : std::nullopt, *through);
        catalog::advance_cursor(object.id, *through);
        if (outcome.strands_readers) {
            // A worker waits for the readers only to save a recomputation. Otherwise it undoes its work.
            if (mode_ == Mode::worker && !outcome.is_recomputed &&
                !std::ranges::all_of(locks_for_restating(object.id), catalog::try_lock_object)) {
                put_off_.insert(object.id);
                pg::fail(ERRCODE_LOCK_NOT_AVAILABLE, text("the readers of {} are busy", object.display()));
            }
            restate_readers(object);
        }
        if (outcome.is_recomputed) {
            copy_comments(catalog::get_object(object.id));
        }
        Applied& result = result_for(object);
        result.is_first_load |= !cursor;
        result.changes += outcome.changes;
        result.lsn = *through;
        return outcome.problem;
    });
    return true;
}

bool is_paused(const catalog::Object& object) {
    return object.paused || (object.task != 0 && catalog::find_object(object.task).value_or(catalog::Object{}).paused);
}

} // namespace cdc::control
