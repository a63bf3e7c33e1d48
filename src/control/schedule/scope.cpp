#include "control/schedule/scope.hpp"

#include "control/schedule/model_graph.hpp"
#include "pg/role.hpp"

namespace cdc::control {

Scope::Scope(const std::optional<catalog::Object>& named) {
    if (named && named->kind == catalog::kind::task) {
        task_ = named->id;
    } else if (named) {
        catalog::require_owner(*named);
        add_with_inputs(*named);
        named_ = named->id;
    } else if (!superuser()) {
        for (const catalog::Object& model : catalog::all_models()) {
            if (pg::acts_for(catalog::owner_of(model))) {
                add_with_inputs(model);
            }
        }
        for (const catalog::Object& sink : catalog::objects_of_kind(catalog::kind::sink)) {
            if (pg::acts_for(sink.declared_owner)) {
                add_with_inputs(sink);
            }
        }
    }
}

bool Scope::covers(const catalog::Object& object) const {
    return listed_.contains(object.id) ||
           (named_ == 0 && (task_ == 0 || object.task == task_) && pg::acts_for(catalog::owner_of(object)));
}

bool Scope::covers_task(const catalog::Object& task) const {
    return named_ == 0 && (task_ == 0 || task_ == task.id);
}

void Scope::add_with_inputs(const catalog::Object& object) {
    check_stack_depth();
    if (!listed_.insert(object.id).second) {
        return;
    }
    if (object.kind == catalog::kind::table && catalog::transform_of(object.id) == 0) {
        tables_.insert(object.id);
    }
    for (const ObjectId input : catalog::dependencies_of(object.id)) {
        add_with_inputs(catalog::get_object(input));
    }
}

Work::Work(const Scope& scope, Lsn horizon, Set<ObjectId> tables_to_load) : objects(std::move(tables_to_load)) {
    objects.insert(scope.tables().begin(), scope.tables().end());
    for (const catalog::Object& task : catalog::objects_of_kind(catalog::kind::task)) {
        if (!scope.covers_task(task) || task.paused) {
            continue;
        }
        for (const catalog::Object& table : batches.emplace_back(task, next_batch(task, horizon)).second.tables) {
            if (scope.covers(table)) {
                objects.insert(table.id);
            }
        }
    }
    for (const ObjectId id : ModelGraph().with_work(scope.named())) {
        const std::optional<catalog::Object> found = catalog::find_object(id);
        if (!found || !scope.covers(*found) || (found->paused && !scope.is_named(*found))) {
            continue;
        }
        const catalog::Object& model = *found;
        const Vector<ObjectId> inputs = catalog::dependencies_of(model.id);
        if (scope.is_named(model) || !model.last_error.empty() ||
            std::any_of(inputs.begin(), inputs.end(), [&](ObjectId input) { return objects.contains(input); }) ||
            model_bound(model)) {
            models.push_back(model);
            const Set<ObjectId> locks = catalog::with_input_models(model.id);
            objects.insert(locks.begin(), locks.end());
        }
    }
}

} // namespace cdc::control
