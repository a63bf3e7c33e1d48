#include "control/schedule/on_demand.hpp"

#include "control/schedule/scope.hpp"
#include "capture/horizon.hpp"
#include "catalog/cursor.hpp"
#include "catalog/restore.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"
#include "store/write/cleanup.hpp"
#include "store/load/compare.hpp"
#include "store/load/load.hpp"
#include "store/health/health.hpp"
#include "control/schedule/checks.hpp"
#include "control/upgrade/regenerate.hpp"
#include "store/schema/method.hpp"

namespace cdc::control {
namespace {

// Whether fetching a table takes an LSN at once, which holds the horizon until this transaction ends.
bool records_changes(const catalog::Object& table, const Map<ObjectId, String>& stale) {
    const catalog::InstanceState state = catalog::instance_state(table.id);
    const store::CaptureMethod& method = store::method_named(state.capture);
    return state.enabled && !is_paused(table) &&
           (!method.can_compare() || stale.contains(table.id) ||
            (method.compares_on_schedule() && !table.last_error.empty()));
}

// The tables of a call that may need fetching.
struct Fetches {
    explicit Fetches(const Scope& scope) {
        const Map<ObjectId, String> stale = catalog::stale_instances();
        for (const ObjectId id : tables_to_fetch()) {
            if (const std::optional<catalog::Object> table = catalog::find_object(id); table && scope.covers(*table)) {
                (records_changes(*table, stale) ? recording : others).insert(id);
            }
        }
    }

    Set<ObjectId> recording;
    Set<ObjectId> others;
};

// Two callers who each held the horizon would wait for each other, so they take turns.
void record_changes(Run& run, const Set<ObjectId>& tables) {
    if (tables.empty()) {
        return;
    }
    Set<ObjectId> locks = tables;
    locks.insert(catalog::turn::to_record);
    catalog::lock_objects(locks);
    for (const ObjectId id : tables) {
        const std::optional<catalog::Object> table = catalog::find_object(id);
        run.fetch(id, table && !table->last_error.empty());
    }
}

void require_whole_database() {
    catalog::require_own_version();
    catalog::hold_positions();
    if (catalog::is_being_restored() && !catalog::all_objects().empty()) {
        catalog::put_in_service();
    }
}

} // namespace

Lsn scan_now() {
    require_whole_database();
    const capture::Frontier frontier = capture::publish_horizon(capture::WaitPolicy::wait);
    if (frontier.blocker) {
        pg::report(WARNING, ERRCODE_WARNING, text("changes are held back by {}", capture::describe(*frontier.blocker)),
                   {.hint = "They follow once it is resolved by COMMIT PREPARED or ROLLBACK PREPARED."});
    }
    return frontier.highest;
}

Vector<Applied> apply_now(const std::optional<catalog::Object>& named) {
    require_whole_database();
    if (named && named->serves_jobs()) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} cannot be applied", named->display()),
                 {.hint = "Run a job with CALL cdc_run_job."});
    }
    if (named && is_paused(*named)) {
        pg::report(WARNING, ERRCODE_WARNING, text("{} is paused", named->display()),
                   {.hint = "Call cdc_resume to apply it again."});
    }
    const Scope scope(named);
    upgrade_outdated();
    if (named && named->kind != catalog::kind::task) {
        std::for_each(scope.tables().begin(), scope.tables().end(), check_table);
    } else {
        check_next_tables();
    }
    const Fetches fetches(scope);
    Run run(Run::Mode::caller, named ? named->id : 0);
    // Only the caller whose turn it is to record holds a lock while it waits, so no two callers wait for each other.
    record_changes(run, fetches.recording);
    const Lsn horizon = scan_now();
    const Work work(scope, horizon, fetches.others);
    catalog::lock_objects(work.objects);
    for (const ObjectId id : fetches.others) {
        run.fetch(id, false);
    }
    for (const auto& [task, batch] : work.batches) {
        run.apply_task(task, batch, [&](const catalog::Object& table) { return work.objects.contains(table.id); });
    }
    for (const ObjectId table : scope.tables()) {
        run.apply_table(table, horizon);
    }
    for (const catalog::Object& model : work.models) {
        run.apply_model(catalog::reread(model)); // one that came before may have made it due
    }
    Vector<Applied> results;
    for (const auto& [id, result] : run.results()) {
        results.push_back(result);
    }
    return results;
}

int64 reload(const catalog::Object& table, double max_deleted) {
    require_whole_database();
    catalog::lock_object(table.id);
    catalog::reread(table);
    const catalog::Instance instance = catalog::get_instance(table.id);
    const auto refuse = [&](const String& reason, const String& hint) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("cannot reload {}: {}", table.display(), reason),
                 {.hint = hint});
    };
    if (!instance.enabled) {
        refuse("it is disabled", "cdc_enable_table resumes it, and records the difference.");
    }
    if (!store::method_of(instance).can_compare()) {
        refuse("it follows the feed of another database", "Call cdc_reload there.");
    }
    if (!catalog::read_cursor(table.id)) {
        if (instance.start_lsn == no_lsn) {
            refuse("its first load is still to come", "Commit the transaction that enables it.");
        }
        store::load_later(instance);
    }
    store::prepare_comparison(table.id);
    std::optional<int64> changes;
    while (!changes) {
        if (const String obstacle = store::obstacle_to_comparing(instance, store::Stamp::at_commit);
            !obstacle.empty()) {
            refuse(obstacle, "Try again once that has committed.");
        }
        changes = store::record_difference(catalog::get_instance(table.id), max_deleted, store::Stamp::at_commit);
    }
    if (catalog::Object object = catalog::get_object(table.id); !object.last_error.empty()) {
        object.last_error.clear();
        catalog::update_object(object);
    }
    return *changes;
}

int64 clean_up_now() {
    require_whole_database();
    Set<ObjectId> tables;
    for (const catalog::Object& table : catalog::objects_of_kind(catalog::kind::table)) {
        if (pg::acts_for(catalog::owner_of(table)) && store::may_need_cleanup(table)) {
            tables.insert(table.id);
        }
    }
    catalog::lock_objects(tables);
    int64 removed = 0;
    for (const ObjectId id : tables) {
        const std::optional<catalog::Object> table = catalog::find_object(id);
        for (store::CleanupStep step{.has_more = true}; table && step.has_more; removed += step.removed) {
            const pg::Scratch memory;
            const pg::InContext scope(memory);
            step = store::clean_up(*table);
        }
    }
    store::clean_up_catalog();
    return removed;
}

} // namespace cdc::control
