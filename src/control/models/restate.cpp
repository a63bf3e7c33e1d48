#include "control/models/restate.hpp"

#include "catalog/dependencies.hpp"
#include "control/models/model_ops.hpp"
#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "cube/maintain/cube.hpp"
#include "catalog/lifecycle.hpp"
#include "model/fact/kept_rows.hpp"
#include "model/fact/references.hpp"
#include "model/engine/journal.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"

namespace cdc::control {
namespace {

model::Outcome apply_at_cursor(const catalog::Object& model, bool recomputes) {
    const pg::RunAs owner(catalog::owner_of(model));
    owner.settings().pin_formats();
    catalog::hold_tables(model.id);
    const pg::LatestSnapshot snapshot;
    const Lsn lsn = catalog::require_cursor(model.id, snapshot).lsn;
    model::Outcome outcome =
        ops_of(model).apply(catalog::get_object(model.id), recomputes ? std::nullopt : std::optional(lsn), lsn);
    // A model that is due may have failed on what is yet to be applied.
    if (catalog::Object latest = catalog::get_object(model.id); !latest.due && latest.last_error != outcome.problem) {
        latest.last_error = outcome.problem;
        catalog::update_object(latest);
    }
    return outcome;
}

// Whether the work succeeded. If not, the model's own next apply shows the error.
bool try_work_on(const catalog::Object& model, FunctionRef<void()> work) {
    ErrorData* error = pg::attempt(work);
    if (error != nullptr &&
        (error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED || error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)) {
        ReThrowError(error);
    }
    if (error != nullptr) {
        catalog::Object latest = catalog::get_object(model.id);
        latest.due = true;
        catalog::update_object(latest);
    }
    return error == nullptr;
}

bool move_orphans(const catalog::Object& fact) {
    const pg::RunAs owner(catalog::owner_of(fact));
    const pg::LatestSnapshot snapshot;
    return model::move_orphans_within_members(fact);
}

// A fact that has lost its table or a column can't tell, and shows that in its own error.
bool has_orphans(const catalog::Object& fact) {
    bool has_any = false;
    try_work_on(fact, [&] {
        const pg::RunAs owner(catalog::owner_of(fact));
        const pg::LatestSnapshot snapshot;
        has_any = model::has_orphans(fact);
    });
    return has_any;
}

void restate_cube(const catalog::Object& cube) {
    if (catalog::read_cursor(cube.id) && try_work_on(cube, [&] { apply_in_place(cube); })) {
        return;
    }
    catalog::delete_cursor(cube.id);
    for (const catalog::RelationUse& use : catalog::relations_of(cube.id)) {
        if (use.is_generated() && get_rel_relkind(use.relation) == RELKIND_RELATION) {
            const pg::RunAs owner(pg::owner_of(use.relation));
            pg::execute("DELETE FROM " + Sql(pg::name_of(use.relation)));
        }
    }
}

// A transform has no journal. When it rewrites its past, it makes the models that read its store due.
Vector<ObjectId> readers_behind(ObjectId model) {
    const ObjectId store = catalog::store_of(model);
    if (store == 0) {
        return model::readers_behind(model);
    }
    Vector<ObjectId> readers;
    for (const ObjectId id : catalog::dependents_of(store)) {
        if (const std::optional<catalog::Object> reader = catalog::find_object(id);
            reader && reader->is_model() && reader->due) {
            readers.push_back(id);
        }
    }
    return readers;
}

void restate_readers_of(ObjectId id, bool is_filled) {
    check_stack_depth();
    for (const ObjectId reader_id : readers_behind(id)) {
        catalog::lock_objects(catalog::with_input_models(reader_id));
        const std::optional<catalog::Object> reader = catalog::find_object(reader_id);
        if (!reader) {
            continue;
        }
        if (reader->kind == model::fact_kind.name) {
            restate_fact(*reader, is_filled);
        } else if (reader->kind == cube::kind && is_filled) {
            restate_cube(*reader);
        } else if (is_filled && catalog::read_cursor(reader_id)) {
            try_work_on(*reader, [&] { apply_in_place(*reader); });
        }
        restate_readers_of(reader_id, true);
    }
}

} // namespace

model::Outcome apply_in_place(const catalog::Object& model) {
    return apply_at_cursor(model, false);
}

// A row whose data is bad keeps its stored keys, unless the whole fact is recomputed.
void restate_fact(const catalog::Object& fact, bool is_dimension_filled) {
    const bool has_cursor = catalog::read_cursor(fact.id).has_value();
    const bool has_forgotten_rows = model::has_forgotten_rows(fact);
    bool is_sound = false;
    if (has_cursor && is_dimension_filled) {
        try_work_on(fact, [&] {
            const bool recomputes = has_forgotten_rows && move_orphans(fact);
            is_sound = apply_at_cursor(fact, recomputes).problem.empty();
        });
    }
    if (is_sound && !has_forgotten_rows) {
        return;
    }
    if (has_orphans(fact)) {
        if (has_cursor) {
            try_work_on(fact, [&] { apply_at_cursor(fact, true); });
        }
        settle_orphans(fact);
    }
}

void settle_orphans(const catalog::Object& fact) {
    if (!has_orphans(fact)) {
        return;
    }
    ErrorData* error = pg::attempt([&] {
        const pg::RunAs owner(catalog::owner_of(fact));
        const pg::LatestSnapshot snapshot;
        model::point_orphans_at_unknown(fact);
    });
    if (error != nullptr) {
        pg::fail(error->sqlerrcode, text("cannot restate {}: {}", fact.display(), error->message),
                 {.detail = "Some of its rows would be left without their dimension's row."});
    }
}

Set<ObjectId> locks_for_restating(ObjectId model) {
    check_stack_depth();
    Set<ObjectId> ids;
    for (const catalog::Dependency& edge : catalog::edges_to(model)) {
        if (edge.is_following) {
            ids.merge(catalog::with_input_models(edge.reader));
            ids.merge(locks_for_restating(edge.reader));
        }
    }
    return ids;
}

void restate_readers(const catalog::Object& model) {
    restate_readers_of(model.id, catalog::read_cursor(model.id).has_value());
}

// Cleanup waits for a model that has no cursor.
void prepare_for_expiry(const catalog::Object& table) {
    for (const ObjectId id : catalog::dependents_of(table.id)) {
        const catalog::Object reader = catalog::get_object(id);
        if (!reader.is_model() || reader.is_transform() ||
            (reader.kind == model::fact_kind.name && !model::keeps_deleted_rows(model::Definition::of(reader)))) {
            continue;
        }
        const catalog::Object model = catalog::lock_with_dependencies(reader);
        const bool is_ready = !catalog::read_cursor(id) || try_work_on(model, [&] {
            const pg::RunAs owner(catalog::owner_of(model));
            if (model::is_outdated(model)) {
                apply_in_place(model);
                restate_readers(model);
            }
        });
        if (!is_ready) {
            catalog::delete_cursor(id);
        }
    }
}

} // namespace cdc::control
