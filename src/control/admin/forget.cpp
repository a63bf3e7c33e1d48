#include "control/admin/forget.hpp"

#include "control/schedule/model_graph.hpp"
#include "control/schedule/on_demand.hpp"
#include "control/models/restate.hpp"
#include "catalog/lifecycle.hpp"
#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "cube/maintain/cube.hpp"
#include "model/declare/declare.hpp"
#include "model/fact/references.hpp"
#include "model/engine/journal.hpp"
#include "model/kind/kinds.hpp"
#include "model/engine/problems.hpp"
#include "model/engine/provenance.hpp"
#include "model/vault/former_inputs.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/read/change_scan.hpp"
#include "store/schema/key.hpp"
#include "store/schema/shared_values.hpp"
#include "store/undo/revert.hpp"

namespace cdc::control {
namespace {

using catalog::Instance;

// The key as a row, and as a condition that means the same in any session.
struct Key {
    Key(const Instance& instance, const Strings& values) : image(capture::Image::allocate(instance.columns.size())) {
        const Vector<int> indexes = instance.key_indexes();
        if (values.size() != indexes.size()) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("key_values must have one value for each of ({})", join(instance.key_names())));
        }
        for (std::size_t i = 0; i < indexes.size(); ++i) {
            const pg::ColumnType type = instance.columns[indexes[i]].type.base();
            image.values[indexes[i]] = pg::from_text(type.type, values[i]);
            image.nulls[indexes[i]] = false;
        }
        const pg::LocalSettings settings;
        settings.pin_formats();
        Vector<Sql> equalities;
        for (const int i : indexes) {
            const catalog::StoredColumn& column = instance.columns[i];
            const pg::ColumnType type{column.type.base().type};
            texts.push_back(pg::to_text(type.type, image.values[i]));
            equalities.push_back(sql("{column} {equals} {value}::{type}", {{"column", Identifier{column.name}},
                                                                           {"equals", pg::equality_operator(type.type)},
                                                                           {"value", Literal{texts.back()}},
                                                                           {"type", type.name()}}));
        }
        condition = join(equalities, " AND ");
    }

    capture::Image image;
    Strings texts;
    Sql condition;
};

// No delete can reach an instance whose source is dropped or has passed to another instance.
void require_deleted(const Instance& instance, const Key& key) {
    if (!instance.enabled && instance.source == InvalidOid) {
        return;
    }
    const pg::RunAs owner(instance.owner());
    const Sql alive = sql(R"(
        SELECT false FROM {current} WHERE {key} AND hdr__operation NOT IN ('D', 'd')
        UNION ALL SELECT true FROM {pending} WHERE {key} ORDER BY 1 DESC)",
                          {{"current", pg::name_of(instance.current_table)},
                           {"pending", pg::name_of(instance.pending_table)},
                           {"key", key.condition}});
    for (const pg::Row& is_pending : pg::query(alive)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot forget key {}: {}", store::describe_key(instance, key.image),
                      is_pending.get<bool>(0) ? "it has changes that can't be applied yet" : "it is not deleted"),
                 {.hint = "Delete the row and commit, with the table not paused."});
    }
}

// Returns how many changes each transaction lost. The key's versions must still be there.
Map<Lsn, int64> erase_changes(const Instance& instance, const Key& key, Lsn applied) {
    const pg::LatestSnapshot snapshot;
    const pg::OpenRelation changes(instance.change_table, RowExclusiveLock);
    const capture::ChangeLayout layout(instance, changes);
    const capture::Image image = capture::Image::allocate(instance.columns.size());
    const Vector<int> indexes = instance.key_indexes();
    store::KeyComparer keys(instance);
    Map<Lsn, int64> erased;
    Vector<ItemPointerData> rows;
    Set<Lsn> may_change_key;
    store::scan_changes(
        instance, layout, {.snapshot = snapshot, .range = {.through = applied}},
        [&](TupleTableSlot* row, const store::Commit& commit) {
            for (const int i : indexes) {
                image.values[i] = slot_getattr(row, layout.values[i] + 1, &image.nulls[i]);
            }
            if (keys.same(image, key.image)) {
                rows.push_back(row->tts_tid);
                ++erased[commit.lsn];
                const char operation = capture::operation::fired(pg::Row(row).get<char>(layout.operation));
                if (operation == capture::operation::insert || operation == capture::operation::remove) {
                    may_change_key.insert(commit.lsn);
                }
            }
        });
    store::mark_key_changes(instance, key.condition, may_change_key);
    for (ItemPointerData& row : rows) {
        simple_table_tuple_delete(changes, &row, snapshot);
    }
    return erased;
}

int64 erase_versions(const Instance& instance, const Key& key) {
    const pg::RunAs owner(instance.owner());
    uint64 erased = 0;
    for (const Oid table : {instance.current_table, instance.prior_table}) {
        if (table != InvalidOid) {
            erased += pg::execute(
                sql("DELETE FROM {table} WHERE {key}", {{"table", pg::name_of(table)}, {"key", key.condition}}));
        }
    }
    for (const store::SharedColumn& column : store::shared_columns(instance)) {
        pg::execute(
            sql("DELETE FROM {runs} WHERE {key}", {{"runs", pg::name_of(column.table)}, {"key", key.condition}}));
    }
    return static_cast<int64>(erased);
}

// Those that read the table, directly or not, each after those that it reads.
Vector<catalog::Object> models_behind(ObjectId table) {
    Vector<catalog::Object> models;
    for (const ObjectId id : ModelGraph().built_on(table)) {
        if (std::optional<catalog::Object> model = catalog::find_object(id)) {
            models.push_back(std::move(*model));
        }
    }
    return models;
}

// A model that is declared meanwhile is found by the second look, since it takes the table's lock too.
Vector<catalog::Object> lock_with_models(ObjectId table) {
    Vector<catalog::Object> models;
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

bool has_rows(const catalog::Object& model) {
    const pg::RunAs owner(catalog::owner_of(model));
    const bool has_ghost = model.kind != cube::kind && model::kind_of(model).origin != nullptr;
    return pg::execute(sql("SELECT FROM {table} OFFSET {ghosts} LIMIT 1",
                           {{"table", pg::name_of(model::table_of(model))}, {"ghosts", has_ghost ? 1 : 0}})) > 0;
}

// Returns those that have rows to erase. A paused model stays where it is in its sources' history.
Vector<catalog::Object> apply_models(const Vector<catalog::Object>& models) {
    Run run(Run::Mode::caller);
    Vector<catalog::Object> filled;
    for (const catalog::Object& each : models) {
        run.apply_model(catalog::get_object(each.id));
        const catalog::Object model = catalog::get_object(each.id);
        if (catalog::read_cursor(model.id)) {
            filled.push_back(model);
        } else if (model.kind != cube::kind && has_rows(model)) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("cannot forget the key: {} has yet to be recomputed", model.display()),
                     {.hint = "cdc.status says what it waits for. Resume or mend that, or remove it with "
                              "cdc_drop(drop_data => true)."});
        }
    }
    return filled;
}

// Names the model in any error, except one that a second try may not meet.
void erase_in(const catalog::Object& model, FunctionRef<void()> work) {
    ErrorData* error = pg::attempt(work);
    if (error == nullptr) {
        return;
    }
    if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK ||
        error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE) {
        ReThrowError(error);
    }
    pg::fail(error->sqlerrcode, text("cannot forget the key in {}: {}", model.display(), error->message),
             {.detail = error->detail == nullptr ? "" : error->detail,
              .hint = error->hint == nullptr ? "Mend that, or remove the model with cdc_drop(drop_data => true)."
                                             : error->hint});
}

// Returns whether the model has no bad data.
bool catch_up(const catalog::Object& model) {
    bool is_sound = false;
    erase_in(model, [&] { is_sound = apply_in_place(model).problem.empty(); });
    return is_sound;
}

int64 as_owner_of(const catalog::Object& model, FunctionRef<int64(const catalog::Object&)> work) {
    int64 erased = 0;
    erase_in(model, [&] {
        const pg::RunAs owner(catalog::owner_of(model));
        owner.settings().pin_formats();
        catalog::hold_tables(model.id);
        const pg::LatestSnapshot snapshot;
        erased = work(catalog::get_object(model.id));
    });
    return erased;
}

// A satellite finds its rows through its hub, so it goes first. Then each model follows those that it reads.
int64 erase_from_models(const Vector<catalog::Object>& models, const Instance& instance, const Key& key) {
    const auto reads_table = [&](const catalog::Object& model) {
        return contains(catalog::dependencies_of(model.id), instance.id);
    };
    for (const catalog::Object& model : models) {
        if (model.paused || model.due) {
            catch_up(model);
        }
    }
    int64 erased = 0;
    for (auto each = models.rbegin(); each != models.rend(); ++each) {
        if (reads_table(*each)) {
            erased += as_owner_of(
                *each, [&](const catalog::Object& model) { return model::forget(model, instance.id, key.texts); });
        }
    }
    return erased;
}

int64 erase_from_former_hubs(const catalog::Object& table, const Instance& instance, const Key& key) {
    int64 erased = 0;
    for (const catalog::Object& hub : model::hubs_once_fed_by(table)) {
        const int64 removed = as_owner_of(hub, [&](const catalog::Object& model) {
            return model::forget_former_keys(model, instance, key.condition);
        });
        if (removed > 0) {
            restate_readers(hub);
            model::trim_journal(hub.id);
        }
        erased += removed;
    }
    return erased;
}

// `erased_from` has the vault's tables that may have lost rows.
int64 follow_vault(catalog::Object dimension, const Vector<catalog::Object>& erased_from) {
    const int64 erased = model::forget_lost_vault_rows(dimension);
    const model::Plan plan(dimension);
    for (const catalog::Object& each : erased_from) {
        model::require_all_traced(plan, each.id);
    }
    return erased;
}

int64 follow_erasure(const Vector<catalog::Object>& models, ObjectId table) {
    int64 erased = 0;
    for (const catalog::Object& each : models) {
        if (each.kind != cube::kind && model::kind_of(each).is_dimension) {
            erased += as_owner_of(each, [&](const catalog::Object& model) { return follow_vault(model, models); });
        }
        // A fact's row with bad data has kept the key of a member that is gone.
        if (!catch_up(each) && each.kind == model::fact_kind.name) {
            restate_fact(each, true);
        }
        if (!contains(catalog::dependencies_of(each.id), table)) {
            model::Problems::erase_log(each.id, std::nullopt);
        }
    }
    for (const catalog::Object& each : models) {
        model::trim_journal(each.id);
    }
    return erased;
}

// Nothing says which inferred members the forgotten row once referred to, and those that no fact needs can all go.
int64 erase_inferred_members(const Vector<catalog::Object>& models) {
    Set<ObjectId> ids;
    for (const catalog::Object& model : models) {
        ids.merge(catalog::with_input_models(model.id));
    }
    int64 erased = 0;
    for (const ObjectId id : ids) {
        const catalog::Object model = catalog::get_object(id);
        if (model.kind == cube::kind || !model::kind_of(model).is_dimension) {
            continue;
        }
        const int64 removed = model::remove_unused_members(model);
        for (const ObjectId fact : removed > 0 ? catalog::dependents_of(id) : Vector<ObjectId>()) {
            restate_readers(catalog::get_object(fact));
        }
        erased += removed;
    }
    return erased;
}

void erase_errors(ObjectId table, const Key& key) {
    catalog::execute(R"(
        DELETE FROM cdc.errors
        WHERE object_id = $1 AND EXISTS (SELECT FROM unnest($2) part WHERE strpos(concat(message, row_data), part) > 0))",
                     {table, key.texts});
}

void warn_of_consumers(ObjectId table, Lsn last_erased) {
    for (const ObjectId id : catalog::dependents_of(table)) {
        const catalog::Object reader = catalog::get_object(id);
        if (reader.kind == catalog::kind::consumer &&
            catalog::read_cursor(id).value_or(catalog::Cursor{}).lsn < last_erased) {
            pg::report(WARNING, ERRCODE_WARNING,
                       text("{} had not read the key's last changes, and now never will", reader.display()),
                       {.hint = "Remove the key from its copy too."});
        }
    }
}

} // namespace

int64 forget(const catalog::Object& table, const Strings& key_values) {
    apply_now(table);
    const Vector<catalog::Object> models = lock_with_models(table.id);
    const Instance instance = catalog::get_instance(table.id);
    const Key key(instance, key_values);
    const Lsn applied = catalog::require_cursor(table.id, pg::LatestSnapshot()).lsn;
    require_deleted(instance, key);
    const Vector<catalog::Object> filled = apply_models(models);
    int64 erased = erase_from_models(filled, instance, key);
    erased += erase_from_former_hubs(table, instance, key);
    const Map<Lsn, int64> changes = erase_changes(instance, key, applied);
    erased += erase_versions(instance, key);
    // What is erased counts as one more table that the transaction changed, so cdc_undo never finds all of them.
    for (const auto& [lsn, count] : changes) {
        catalog::execute(
            "UPDATE cdc.commits SET changes = changes - $3, tables = tables + 1 WHERE object_id = $1 AND lsn = $2",
            {table.id, lsn, count});
        erased += count;
    }
    erased += follow_erasure(filled, table.id);
    erased += erase_inferred_members(filled);
    erase_errors(table.id, key);
    if (!changes.empty()) {
        warn_of_consumers(table.id, changes.rbegin()->first);
    }
    return erased;
}

} // namespace cdc::control
