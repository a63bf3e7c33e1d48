#include "control/schedule/run.hpp"

#include "control/models/model_ops.hpp"
#include "control/models/restate.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/write/apply.hpp"
#include "store/load/load.hpp"
#include "store/health/health.hpp"
#include "store/schema/method.hpp"

extern "C" {
#include "pgstat.h"
}

namespace cdc::control {
namespace {

// How long a table that someone else has locked may hold up the rest of its task.
constexpr int64 longest_wait_for_table = 5 * USECS_PER_SEC;

// Locks the tables of a task, which move together. False if the task should wait for whoever holds one of them. A
// table that has missed its turn by long drops out instead.
bool lock_together(const catalog::Object& task, const Vector<catalog::Object>& tables, Lsn through) {
    const int64 interval = pg::microseconds_of(task.options.interval("apply_interval").value_or(Interval{}));
    const Lsn overdue = std::max(through, GetCurrentTimestamp()) - interval - longest_wait_for_table;
    return std::all_of(tables.begin(), tables.end(), [&](const catalog::Object& table) {
        if (table.paused || catalog::try_lock_object(table.id)) {
            return true;
        }
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table.id);
        return !cursor ||
               capture::first_commit(table.id, {cursor->lsn, through}, pg::LatestSnapshot()).value_or(no_lsn) < overdue;
    });
}

// Whether a table or model will be looked at again without a new commit. The caller holds its lock.
bool is_recalled(ObjectId id) {
    const std::optional<catalog::Object> object = catalog::find_object(id);
    return !object || object->paused || object->due;
}

} // namespace

bool Run::lock(ObjectId id) const {
    if (mode_ == Mode::worker) {
        return catalog::try_lock_object(id);
    }
    catalog::lock_object(id);
    return true;
}

bool Run::run_target(ObjectId id, FunctionRef<std::optional<String>(const catalog::Object&)> work) {
    if (!lock(id)) {
        return false;
    }
    std::optional<catalog::Object> object = catalog::find_object(id);
    if (!object || is_paused(*object) || has_failed(id)) {
        return is_recalled(id);
    }
    if (mode_ == Mode::worker) {
        pgstat_report_activity(STATE_RUNNING, text("applying {}", object->display()).c_str());
    }
    std::optional<String> problem;
    ErrorData* error = pg::attempt([&] { problem = work(*object); });
    if (error != nullptr && id == named_) {
        ReThrowError(error);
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

void Run::fetch(ObjectId table, bool compare) {
    run_target(table, [&](const catalog::Object& object) -> std::optional<String> {
        const catalog::Instance instance = catalog::get_instance(table);
        if (instance.source == InvalidOid || instance.start_lsn == no_lsn) {
            return std::nullopt;
        }
        const bool is_first = !catalog::read_cursor(table);
        if (is_first) {
            store::require_mendable(table);
            const int64 rows = store::load_later(instance);
            result_for(object) = {object.name, object.kind, true, rows, instance.start_lsn};
        }
        if (instance.enabled) {
            store::method_of(instance).fetch(instance, compare && !is_first, mode_ == Mode::caller);
        }
        return std::nullopt;
    });
}

bool Run::apply_table(ObjectId table, Lsn through) {
    return run_target(table, [&](const catalog::Object& object) -> std::optional<String> {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table);
        if (!cursor) {
            return std::nullopt;
        }
        // Its task may have gone further without it, and won't look back.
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

void Run::apply_task(const catalog::Object& task, const ApplyBatch& batch,
                     FunctionRef<bool(const catalog::Object&)> include) {
    bool complete = true;
    Vector<catalog::Object> tables;
    for (const catalog::Object& table : batch.tables) {
        if (include(table)) {
            tables.push_back(table);
        } else {
            complete &= mode_ == Mode::worker && lock(table.id) && is_recalled(table.id);
        }
    }
    if (mode_ == Mode::worker && !lock_together(task, tables, batch.through)) {
        return;
    }
    for (const catalog::Object& table : tables) {
        complete &= apply_table(table.id, batch.through);
    }
    const auto is_behind = [&] {
        return catalog::read_cursor(task.id).value_or(catalog::Cursor{.lsn = last_lsn}).lsn < batch.through;
    };
    if (complete && is_behind() && catalog::try_lock_object(task.id) && is_behind()) {
        catalog::advance_cursor(task.id, batch.through);
    }
}

bool Run::apply_model(const catalog::Object& model) {
    if (model.id != named_ &&
        (model.paused || (!model_bound(model) && (model.last_error.empty() || mode_ == Mode::worker)))) {
        return false;
    }
    for (const ObjectId id : catalog::with_input_models(model.id)) {
        if (!lock(id)) {
            return false;
        }
    }
    run_target(model.id, [&](const catalog::Object& object) -> std::optional<String> {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object.id);
        const std::optional<Lsn> through = model_bound(object);
        if (!through) {
            if (cursor && object.id == named_) {
                result_for(object).lsn = applied_through(object, pg::LatestSnapshot()).value_or(cursor->lsn);
            }
            return object.due ? std::nullopt : std::optional(object.last_error);
        }
        const pg::RunAs owner(catalog::owner_of(object));
        owner.settings().pin_formats();
        catalog::hold_tables(object.id);
        store::require_mendable(object.id);
        const pg::LatestSnapshot snapshot;
        const model::Outcome outcome =
            ops_of(object).apply(object, cursor ? std::optional(cursor->lsn) : std::nullopt, *through);
        catalog::advance_cursor(object.id, *through);
        if (outcome.strands_readers) {
            restate_readers(object, outcome.is_recomputed);
        }
        result_for(object) = {object.name, object.kind, !cursor, outcome.changes, *through};
        return outcome.problem;
    });
    return true;
}

bool is_paused(const catalog::Object& object) {
    return object.paused || (object.task != 0 && catalog::find_object(object.task).value_or(catalog::Object{}).paused);
}

} // namespace cdc::control
