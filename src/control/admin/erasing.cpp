#include "control/admin/erasing.hpp"

#include "catalog/sink_marks.hpp"
#include "pg/memory.hpp"
#include "model/input/input_timelines.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/lifecycle.hpp"
#include "control/models/restate.hpp"
#include "control/schedule/model_graph.hpp"
#include "control/schedule/run.hpp"
#include "cube/maintain/cube.hpp"
#include "model/fact/kept_rows.hpp"
#include "model/engine/journal.hpp"
#include "model/engine/problems.hpp"
#include "model/engine/provenance.hpp"
#include "model/fact/references.hpp"
#include "model/kind/kinds.hpp"
#include "model/vault/former_inputs.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/schema/stored_versions.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/marks.hpp"
#include "transform/keep/origins.hpp"

namespace cdc::control {
namespace {

Models models_behind(ObjectId table) {
    Models models;
    for (const ObjectId id : ModelGraph().built_on(table)) {
        if (std::optional<catalog::Object> model = catalog::find_object(id)) {
            models.push_back(std::move(*model));
        }
    }
    return models;
}

bool runs_on_timelines(const catalog::Object& model) {
    return model.kind != cube::kind && !model.is_transform();
}

bool has_rows(const catalog::Object& model) {
    const pg::RunAs owner(catalog::owner_of(model));
    const bool has_ghost = runs_on_timelines(model) && model::kind_of(model).origin != nullptr;
    return pg::execute(sql("SELECT FROM {table} OFFSET {ghosts} LIMIT 1",
                           {{"table", pg::name_of(model::table_of(model))}, {"ghosts", has_ghost ? 1 : 0}})) > 0;
}

[[noreturn]] void fail_for_unfilled(const catalog::Object& model, const char* task) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("cannot {}: {} has yet to be recomputed", task, model.display()),
             {.hint = "cdc.status says what it waits for. Resume or mend that, or remove it with "
                      "cdc_drop(drop_data => true)."});
}

// Names the model in any error, except one that a second try may not meet.
void name_in_errors(const catalog::Object& model, const char* task, FunctionRef<void()> work) {
    ErrorData* error = pg::attempt(work);
    if (error == nullptr) {
        return;
    }
    if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK ||
        error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE) {
        ReThrowError(error);
    }
    pg::fail(error->sqlerrcode, text("cannot {} in {}: {}", task, model.display(), error->message),
             {.detail = error->detail == nullptr ? "" : error->detail,
              .hint = error->hint == nullptr ? "Mend that, or remove the model with cdc_drop(drop_data => true)."
                                             : error->hint});
}

// `erased_from` has the vault's tables that may have lost rows.
int64 follow_vault(catalog::Object dimension, const Models& erased_from) {
    const int64 erased = model::forget_lost_vault_rows(dimension);
    const model::Plan plan(dimension);
    for (const catalog::Object& each : erased_from) {
        if (!each.is_transform()) {
            model::require_all_traced(plan, each.id);
        }
    }
    return erased;
}

// By the store of each transform, the keys whose history an erasure has rewritten.
using RewrittenKeys = Map<ObjectId, Vector<Strings>>;

// A row that is older than the retained history can't be computed again, so it loses what it has looked up under those
// keys. The transform has left the model outdated, so its other rows get their values back.
int64 follow_transforms(const catalog::Object& model, const RewrittenKeys& rewritten) {
    int64 erased = 0;
    for (const auto& [store, keys] : rewritten) {
        if (keys.empty() || !catalog::reads(model.id, store)) {
            continue;
        }
        if (!has_old_lookups(model, store)) {
            continue;
        }
        // model::forget needs a key with values. It would also remove whole rows if the transform were the source.
        if (contains(keys, Strings()) ||
            model::Definition::of(model).inputs.front().source() == catalog::get_object(store).name) {
            fail_for_old_lookups(store);
        }
        for (const Strings& key : keys) {
            erased += model::forget(catalog::get_object(model.id), store, key);
        }
    }
    return erased;
}

} // namespace

bool has_old_lookups(catalog::Object model, ObjectId store) {
    const model::Plan plan(model);
    const model::InputTimelines* sources = plan.design.input_timelines();
    return sources != nullptr && sources->may_have_older_rows() &&
           std::ranges::any_of(sources->inputs.front()->lookups(),
                               [&](const model::Lookup& lookup) { return lookup.origin().object.id == store; });
}

void fail_for_old_lookups(ObjectId store) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("its old rows may have those values from {}",
                  catalog::get_object(catalog::dependencies_of(store).front()).display()),
             {.hint = "Replace the model by a definition without that lookup."});
}

// A model that is declared meanwhile is found by the second look, since it takes the table's lock too.
Models lock_with_models(ObjectId table) {
    Models models;
    catalog::lock_listed([&] {
        models = models_behind(table);
        Set<ObjectId> wanted{table};
        for (const catalog::Object& model : models) {
            wanted.merge(catalog::with_input_models(model.id));
        }
        for (const catalog::Object& hub : model::hubs_once_fed_by(catalog::get_object(table))) {
            wanted.insert(hub.id);
        }
        return wanted;
    });
    return models;
}

Models with_readers(const Models& models, FunctionRef<bool(const catalog::Object&)> is_concerned) {
    Models chosen;
    Set<ObjectId> ids;
    for (const catalog::Object& model : models) {
        if (std::ranges::any_of(catalog::dependencies_of(model.id), [&](ObjectId id) { return ids.contains(id); }) ||
            is_concerned(model)) {
            chosen.push_back(model);
            ids.insert({model.id, catalog::store_of(model.id)});
        }
    }
    return chosen;
}

Models apply_models(const Models& models) {
    Run run(Run::Mode::caller);
    Models filled;
    for (const catalog::Object& each : models) {
        run.apply_model(catalog::get_object(each.id));
        const catalog::Object model = catalog::get_object(each.id);
        if (catalog::read_cursor(model.id)) {
            filled.push_back(model);
        } else if (model.kind != cube::kind && has_rows(model)) {
            fail_for_unfilled(model, forgetting);
        }
    }
    for (const catalog::Object& model : filled) {
        if (model.paused || model.due) {
            catch_up(model, forgetting);
        }
    }
    return filled;
}

int64 erase_in(const catalog::Object& model, const char* task, FunctionRef<int64(const catalog::Object&)> work) {
    int64 erased = 0;
    name_in_errors(model, task, [&] {
        const pg::RunAs owner(catalog::owner_of(model));
        owner.settings().pin_formats();
        catalog::hold_tables(model.id);
        const pg::LatestSnapshot snapshot;
        erased = work(catalog::get_object(model.id));
    });
    return erased;
}

bool catch_up(const catalog::Object& model, const char* task) {
    bool is_sound = false;
    name_in_errors(model, task, [&] { is_sound = apply_in_place(model).problem.empty(); });
    return is_sound;
}

int64 erase_from_former_hubs(const catalog::Instance& table, const char* task, const Sql& is_erased,
                             const Vector<int32>& ordinals) {
    int64 erased = 0;
    for (const catalog::Object& hub : model::hubs_once_fed_by(catalog::get_object(table.id))) {
        const int64 removed = erase_in(hub, task, [&](const catalog::Object& model) {
            return model::forget_former_keys(model, table, is_erased, ordinals);
        });
        if (removed > 0) {
            restate_readers(hub);
            model::trim_journal(hub.id);
        }
        erased += removed;
    }
    return erased;
}

transform::Erasure describe_erasure(const catalog::Instance& table, const store::NamedKey& key) {
    const pg::RunAs owner(table.owner());
    const Sql first_seen = sql("SELECT min({inserted})::timestamptz FROM {current} WHERE {key}",
                               {{"inserted", store::stored_header(table, table.current_table, store::Header::inserted)},
                                {"current", pg::name_of(table.current_table)},
                                {"key", key.condition}});
    return {.source = catalog::get_object(table.id).name,
            .key = key.texts,
            .first_seen = pg::query(first_seen).front().optional<int64>(0).value_or(DT_NOBEGIN),
            .may_be_older =
                catalog::require_cursor(table.id, pg::LatestSnapshot()).history_from > store::history_began(table.id) ||
                store::forgotten_through(table.id) != no_lsn};
}

int64 erase_from_former_transforms(const Models& models, const char* task, const transform::Erasure& erasure) {
    // A transform has more instances behind it than any that it reads, so it comes after those.
    Vector<std::pair<std::size_t, ObjectId>> order;
    for (const catalog::Object& each : catalog::all_models()) {
        if (each.is_transform() && std::ranges::find(models, each.id, &catalog::Object::id) == models.end()) {
            order.emplace_back(transform::instances_behind(each).size(), each.id);
        }
    }
    std::ranges::sort(order);
    int64 erased = 0;
    for (const auto& [depth, id] : order) {
        const std::optional<catalog::Object> each = catalog::find_object(id);
        if (each && transform::has_earlier_rows(*each, erasure)) {
            fail_for_unfilled(*each, task);
        }
        if (!each || !transform::once_read(*each, erasure)) {
            continue;
        }
        const int64 written = erase_in(catalog::lock_with_dependencies(*each), task, [&](const catalog::Object& model) {
            return transform::erase_earlier_queries(model, erasure);
        });
        if (written > 0) {
            restate_readers(*each);
        }
        erased += written;
    }
    return erased;
}

int64 follow_erasure(const Models& models, ObjectId table, const transform::Erasure& erasure) {
    int64 erased = 0;
    RewrittenKeys rewritten;
    MemoryContext lasting = CurrentMemoryContext;
    for (const catalog::Object& each : models) {
        if (each.is_transform()) {
            Vector<Strings>& keys = rewritten[catalog::store_of(each.id)];
            const auto note_key = [&](const Strings& key) {
                const pg::InContext scope(lasting);
                keys.push_back(key);
            };
            erased += erase_in(each, forgetting, [&](const catalog::Object& model) {
                return transform::erase(model, erasure, note_key);
            });
            continue;
        }
        if (each.kind != cube::kind) {
            erased += erase_in(each, forgetting,
                               [&](const catalog::Object& model) { return follow_transforms(model, rewritten); });
        }
        if (each.kind != cube::kind &&
            (model::kind_of(each).is_dimension || model::keeps_deleted_rows(model::Definition::of(each)))) {
            erased +=
                erase_in(each, forgetting, [&](const catalog::Object& model) { return follow_vault(model, models); });
        }
        // A fact's row with bad data, or of a forgotten partition, has kept the key of a member that is gone.
        if (each.kind == model::fact_kind.name && model::has_forgotten_rows(each)) {
            restate_fact(each, true);
        }
        if (!catch_up(each, forgetting) && each.kind == model::fact_kind.name) {
            restate_fact(each, true);
        }
        if (!contains(catalog::dependencies_of(each.id), table)) {
            model::Problems::erase_log(each.id, std::nullopt);
        }
    }
    for (const catalog::Object& each : models) {
        model::trim_journal(each.id);
    }
    return erased + erase_from_former_transforms(models, forgetting, erasure);
}

// Nothing says which inferred members the forgotten row once referred to, and those that no fact needs can all go.
int64 erase_inferred_members(const Models& models) {
    Set<ObjectId> ids;
    for (const catalog::Object& model : models) {
        ids.merge(catalog::with_input_models(model.id));
    }
    int64 erased = 0;
    for (const ObjectId id : ids) {
        const catalog::Object model = catalog::get_object(id);
        if (!model.is_model() || !runs_on_timelines(model) || !model::kind_of(model).is_dimension) {
            continue;
        }
        const int64 removed = model::remove_unused_members(model);
        for (const ObjectId fact : removed > 0 ? catalog::dependents_besides_sinks(id) : Vector<ObjectId>()) {
            restate_readers(catalog::get_object(fact));
        }
        erased += removed;
    }
    return erased;
}

void erase_errors(ObjectId table, const Strings& key) {
    catalog::execute(R"(
        DELETE FROM cdc.errors
        WHERE object_id = $1 AND EXISTS (SELECT FROM unnest($2) part WHERE strpos(concat(message, row_data), part) > 0))",
                     {table, key});
}

Vector<catalog::Object> consumers_behind(ObjectId table, Lsn lsn) {
    Vector<catalog::Object> consumers;
    for (const ObjectId id : catalog::dependents_of(table)) {
        if (catalog::Object reader = catalog::get_object(id);
            reader.kind == catalog::kind::consumer && catalog::read_cursor(id).value_or(catalog::Cursor{}).lsn < lsn) {
            consumers.push_back(std::move(reader));
        }
    }
    return consumers;
}

} // namespace cdc::control
