#include "control/schedule/on_demand.hpp"

#include "control/schedule/lock_budget.hpp"
#include "control/schedule/scope.hpp"
#include "control/schedule/sink_calls.hpp"
#include "control/schedule/sink_position.hpp"
#include "catalog/admin_log.hpp"
#include "sink/source/source.hpp"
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
#include "control/models/comments.hpp"
#include "control/models/restate.hpp"
#include "model/dimension/description.hpp"
#include "control/schedule/model_graph.hpp"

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
    Fetches(const Scope& scope, const Set<ObjectId>& done) {
        const Map<ObjectId, String> stale = catalog::stale_instances();
        for (const ObjectId id : tables_to_fetch()) {
            const std::optional<catalog::Object> table = catalog::find_object(id);
            if (!table || !scope.covers(*table) || done.contains(id)) {
                continue;
            }
            if (records_changes(*table, stale)) {
                recording.insert(id);
                if (!store::marks_to_forget(id).empty()) {
                    forgetting.insert(id);
                }
            } else if (!is_paused(*table) && !catalog::read_cursor(id)) {
                others.insert(id);
            }
        }
    }

    Set<ObjectId> recording;
    Set<ObjectId> forgetting; // those of them that have lost partitions, whose rows go once the models are applied
    Set<ObjectId> others;
};

// Locks as many of some objects as this transaction has room to apply, and keeps the run to them. Other transactions
// soon give back their room; if not, the run gets by with less.
void lock_for_run(Run& run, const Vector<ObjectId>& objects, Set<ObjectId> turns = {}) {
    constexpr int tries_for_room = 200;
    constexpr long pause_microseconds = 10000;
    LockBudget& budget = LockBudget::of_transaction();
    Set<ObjectId> chosen = budget.worth_locking(objects);
    turns.insert(chosen.begin(), chosen.end());
    catalog::lock_objects(turns);
    for (int attempt = 0; attempt < tries_for_room && !budget.reserve(chosen); ++attempt) {
        CHECK_FOR_INTERRUPTS();
        pg_usleep(pause_microseconds);
    }
    run.keep_to(std::move(chosen));
}

// What is left of a call's work, in the order in which it is done.
struct WorkLeft {
    WorkLeft(const Work& work, const Scope& scope, Lsn horizon, const Set<ObjectId>& done) {
        for (const auto& [task, batch] : work.batches) {
            for (const catalog::Object& table : batch.tables) {
                if (work.objects.contains(table.id) && !table.paused && !done.contains(table.id)) {
                    to_lock.push_back(table.id);
                }
            }
        }
        for (const ObjectId id : scope.tables()) {
            const std::optional<catalog::Object> table = catalog::find_object(id);
            if (table && !done.contains(id) &&
                (scope.is_named(*table) || table->due || !table->last_error.empty() ||
                 first_waiting(id, no_lsn, horizon))) {
                tables.push_back(id);
                to_lock.push_back(id);
            }
        }
        for (const catalog::Object& model : work.models) {
            if (!done.contains(model.id)) {
                Set<ObjectId> locks = catalog::with_input_models(model.id);
                if (model::has_business_time(model)) {
                    locks.merge(locks_for_restating(model.id));
                }
                std::remove_copy(locks.begin(), locks.end(), std::back_inserter(to_lock), model.id);
                to_lock.push_back(model.id);
                models.push_back(&model);
            }
        }
    }

    Vector<ObjectId> to_lock; // each model after those that are locked with it
    Vector<ObjectId> tables;  // that are covered by name or as inputs
    Vector<const catalog::Object*> models;
};

// The transforms that forgetting some tables' partitions makes due, and the models on those, each after its inputs.
Vector<ObjectId> models_outdated_by(const Set<ObjectId>& forgetting, const Scope& scope) {
    Vector<ObjectId> models;
    for (const ObjectId table : forgetting) {
        Set<ObjectId> outdated;
        for (const ObjectId id : ModelGraph().built_on(table)) {
            const std::optional<catalog::Object> model = catalog::find_object(id);
            const auto outdates_it = [&](ObjectId input) {
                return outdated.contains(input) || (input == table && model->is_transform());
            };
            if (model && scope.covers(*model) && std::ranges::any_of(catalog::dependencies_of(id), outdates_it)) {
                outdated.insert({id, catalog::store_of(id)});
                models.push_back(id);
            }
        }
    }
    return models;
}

// Two callers who each held the horizon would wait for each other, so they take turns.
void record_changes(Run& run, const Set<ObjectId>& tables) {
    if (tables.empty()) {
        return;
    }
    // Remote tables always need a pull, so if they are too many, each call begins at another.
    Vector<ObjectId> ordered(tables.begin(), tables.end());
    if (LockBudget::of_transaction().worth_locking(ordered).size() < ordered.size()) {
        std::rotate(ordered.begin(), ordered.begin() + GetCurrentTimestamp() % std::ssize(ordered), ordered.end());
    }
    lock_for_run(run, ordered, {catalog::turn::to_record});
    for (const ObjectId id : ordered) {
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
    // A transform or fact that has missed one instant may have missed later ones.
    const TimestampTz instant = last_due_instant() == DT_NOBEGIN ? DT_NOBEGIN : GetCurrentTimestamp();
    const capture::Frontier frontier = capture::publish_horizon(capture::WaitPolicy::wait, instant);
    if (frontier.blocker) {
        pg::report(WARNING, ERRCODE_WARNING, text("changes are held back by {}", capture::describe(*frontier.blocker)),
                   {.hint = "They follow once it is resolved by COMMIT PREPARED or ROLLBACK PREPARED."});
    }
    return frontier.highest;
}

namespace {

bool is_sink(const std::optional<catalog::Object>& object) {
    return object && object->kind == catalog::kind::sink;
}

AppliedPart outcome_of(const Run& run) {
    LockBudget::of_transaction().release_unused();
    AppliedPart part{{}, run.put_off()};
    for (const auto& [id, result] : run.results()) {
        part.results.push_back(result);
    }
    return part;
}

// What a call does about the sink that it names.
enum class NamedSink { left_alone, shipped, rebuilt };

AppliedPart apply_scope(const std::optional<catalog::Object>& named, Set<ObjectId>& done, NamedSink treatment) {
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
    const Fetches fetches(scope, done);
    Run run(Run::Mode::caller, named ? named->id : 0);
    // Only the caller whose turn it is to record holds a lock while it waits, so no two callers wait for each other.
    record_changes(run, fetches.recording);
    const Lsn horizon = scan_now();
    const Work work(scope, horizon, fetches.others);
    WorkLeft left(work, scope, horizon, done);
    left.to_lock.insert(left.to_lock.begin(), fetches.others.begin(), fetches.others.end());
    left.to_lock.insert(left.to_lock.end(), fetches.forgetting.begin(), fetches.forgetting.end());
    const Vector<ObjectId> outdated = models_outdated_by(fetches.forgetting, scope);
    for (const ObjectId model : outdated) {
        std::ranges::copy(catalog::with_input_models(model), std::back_inserter(left.to_lock));
    }
    const bool ships_named = is_sink(named) && treatment != NamedSink::left_alone;
    if (ships_named) {
        std::ranges::transform(upstream_of(named->id), std::back_inserter(left.to_lock), &catalog::Object::id);
    }
    lock_for_run(run, left.to_lock, ships_named ? Set<ObjectId>{named->id} : Set<ObjectId>());
    for (const ObjectId id : fetches.others) {
        run.fetch(id, false);
    }
    for (const auto& [task, batch] : work.batches) {
        run.apply_task(task, batch, [&](const catalog::Object& table) {
            return work.objects.contains(table.id) && !done.contains(table.id);
        });
    }
    for (const ObjectId table : left.tables) {
        run.apply_table(table, horizon);
    }
    for (const catalog::Object* model : left.models) {
        run.apply_model(catalog::reread(*model)); // one that came before may have made it due
    }
    for (const ObjectId table : fetches.forgetting) {
        run.forget_partitions(table);
    }
    for (const ObjectId id : outdated) {
        if (const std::optional<catalog::Object> model = catalog::find_object(id)) {
            run.apply_model(*model);
        }
    }
    spread_noted_comments();
    if (ships_named && run.put_off().empty()) {
        run.also_allow(named->id);
        ship_named(run, *named, treatment == NamedSink::rebuilt);
    }
    for (const catalog::Object& sink :
         named ? Vector<catalog::Object>() : catalog::objects_of_kind(catalog::kind::sink)) {
        if (scope.covers(sink) && !sink.paused && run.put_off().empty()) {
            run.also_allow(sink.id);
            ship_in_passing(run, sink);
        }
    }
    std::ranges::set_difference(run.visited(), run.put_off(), std::inserter(done, done.end()));
    return outcome_of(run);
}

} // namespace

AppliedPart apply_part(const std::optional<catalog::Object>& named, Set<ObjectId>& done) {
    if (!is_sink(named) || !done.contains(named->id)) {
        AppliedPart part = apply_scope(named, done, NamedSink::left_alone);
        if (is_sink(named) && part.put_off.empty()) {
            done.insert(named->id);
            part.put_off.insert(named->id);
        }
        return part;
    }
    require_whole_database();
    if (Run run(Run::Mode::caller, named->id); ship_if_level(run, named->id)) {
        return outcome_of(run);
    }
    // A worker has applied some of the sources meanwhile.
    done.clear();
    return apply_scope(named, done, NamedSink::shipped);
}

int64 rebuild_sink(const catalog::Object& sink) {
    catalog::require_owner(sink);
    if (sink.paused) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is paused", sink.display()),
                 {.hint = "Call cdc_resume first, in the same transaction."});
    }
    for (const ObjectId source : catalog::dependencies_of(sink.id)) {
        if (catalog::get_object(source).is_model() && pg::try_out([&] { sink::require_tracked(source); }) != nullptr) {
            sink::track_changes(source);
        }
    }
    Set<ObjectId> done;
    for (const Applied& applied : apply_scope(sink, done, NamedSink::rebuilt).results) {
        if (applied.name == sink.name) {
            catalog::log_admin_call("cdc_rebuild", sink.name);
            return applied.changes;
        }
    }
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} could not be shipped", sink.display()),
             {.hint = "Apply what it reads with cdc_apply, commit, and try again."});
}

Vector<Applied> apply_now(const std::optional<catalog::Object>& named) {
    Set<ObjectId> done;
    AppliedPart part = apply_scope(named, done, NamedSink::shipped);
    if (!part.put_off.empty()) {
        pg::report(
            WARNING, ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
            text("{} tables and models are not applied yet", part.put_off.size()),
            {.detail = "Apply takes at most a quarter of the server's lock table.",
             .hint = "Commit, and call cdc_apply again. A higher max_locks_per_transaction makes room for more."});
    }
    return std::move(part.results);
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
        store::load_later(instance, store::Pace::at_once);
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
