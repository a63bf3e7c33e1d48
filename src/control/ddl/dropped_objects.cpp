#include "control/ddl/dropped_objects.hpp"

#include "generated/row_marks.hpp"
#include "generated/truncation.hpp"
#include "transform/keep/keep.hpp"
#include "transform/declare/declare.hpp"
#include "store/derived/derived_store.hpp"
#include "catalog/dependencies.hpp"
#include "control/ddl/displaced.hpp"
#include "capture/route.hpp"
#include "catalog/admin_log.hpp"
#include "catalog/object.hpp"
#include "catalog/relations.hpp"
#include "model/retype/retyping.hpp"
#include "pg/error.hpp"
#include "generated/ddl_locks.hpp"
#include "store/lifecycle/disable.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/following.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/shared_values.hpp"
#include "store/schema/triggers.hpp"
#include "model/declare/lost_columns.hpp"
#include "store/schema/marks.hpp"
#include "control/ddl/succession.hpp"
#include "store/schema/method.hpp"
#include "model/engine/internal_tables.hpp"

namespace cdc::control {
namespace {

namespace role = catalog::role;

struct Dropped {
    catalog::RelationUse use;
    std::optional<String> column; // nothing if it is the whole relation
    bool is_named;                // by the command, rather than reached by CASCADE
    QualifiedName name;           // of the relation

    bool is_storage() const {
        return contains(std::array{role::table, role::changes, role::prior, role::pending, role::log}, use.role) ||
               store::is_role_of_runs(use.role) || use.role == store::erasures_role;
    }
};

Vector<Dropped> dropped_relations() {
    Vector<Dropped> dropped;
    for (const pg::Row& row : catalog::query(R"(
            SELECT objid, CASE WHEN objsubid > 0 THEN address_names[3] END, original, address_names[1], address_names[2]
            FROM pg_event_trigger_dropped_objects() WHERE classid = 'pg_class'::regclass AND NOT is_temporary)")) {
        for (catalog::RelationUse& use : catalog::uses_of(row.get<Oid>(0))) {
            dropped.push_back(
                {std::move(use), row.optional<String>(1), row.get<bool>(2), {row.get<String>(3), row.get<String>(4)}});
        }
    }
    return dropped;
}

bool cascades(Node* statement) {
    if (IsA(statement, DropOwnedStmt)) {
        return castNode(DropOwnedStmt, statement)->behavior == DROP_CASCADE;
    }
    return IsA(statement, DropStmt) && castNode(DropStmt, statement)->behavior == DROP_CASCADE;
}

// A restore with --clean drops the triggers first, and then each relation by its name.
bool is_being_cleaned(ObjectId object) {
    return std::ranges::any_of(catalog::relations_of(object), [](const catalog::RelationUse& use) {
        return get_rel_relkind(use.relation) == RELKIND_RELATION && !generated::is_watched(use.relation);
    });
}

// A transform's store and side tables are not in its owner's schema, so they go with its table.
void lose_part_of_transform(const catalog::Object& transform, const Dropped& dropped, Node* statement) {
    generated::lock_object_for_ddl(transform.id);
    const ObjectId own_store = catalog::store_of(transform.id);
    const bool is_cleaned = !dropped.column && (is_being_cleaned(transform.id) || is_being_cleaned(own_store));
    if (!is_cleaned && pg::relation_exists(catalog::find_relation(transform.id, role::table))) {
        if (dropped.use.object == own_store) {
            pg::fail(
                ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                text("cannot drop part of the history of {}", transform.display()),
                {.hint = "Declare it again with history => false and replace => true, or remove it with cdc_drop."});
        }
        if (!dropped.is_named) {
            transform::outdate(transform);
        }
        return;
    }
    if (own_store != 0) {
        generated::lock_object_for_ddl(own_store);
        recheck_dependents(own_store);
        is_cleaned ? catalog::delete_object(own_store)
                   : store::drop_derived_store(own_store, true, cascades(statement));
    }
    if (!is_cleaned) {
        transform::withdraw(transform);
    }
    catalog::log_admin_call("cdc_drop", transform.name);
    catalog::delete_object(transform.id);
}

// A store can go with its source, or after its triggers, as in a restore with --clean; not from under a writer.
void lose_storage(const Dropped& dropped, Node* statement) {
    const std::optional<catalog::Object> object = catalog::find_object(dropped.use.object);
    if (!object) {
        return;
    }
    if (const ObjectId transform = object->is_transform() ? object->id : catalog::transform_of(object->id);
        transform != 0) {
        lose_part_of_transform(catalog::get_object(transform), dropped, statement);
        return;
    }
    if (dropped.column && !dropped.is_named &&
        (!object->is_model() || model::keeps_column(*object, dropped.use, *dropped.column))) {
        pg::fail(
            ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
            text("cannot drop column \"{}\" from the history that {} keeps", *dropped.column, object->display()),
            {.hint = "First drop the column's type or collation, or the relation whose row type it has, by name."});
    }
    if (dropped.column && object->is_model()) {
        return;
    }
    const Oid source = catalog::find_relation(object->id, role::source);
    if (pg::relation_exists(source) && (dropped.column || store::has_row_trigger(source))) {
        pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, text("cannot drop part of the store of {}", object->display()),
                 {.hint = dropped.column ? "Drop or retype the source's column first."
                                         : "The store holds the table's history. cdc_disable_table ends its capture "
                                           "and keeps the history; cdc_drop with drop_data => true removes both."});
    }
    generated::lock_object_for_ddl(object->id);
    recheck_dependents(object->id);
    if (object->is_model() && !is_being_cleaned(object->id)) {
        model::drop_internal_tables(object->id, cascades(statement));
    }
    catalog::log_admin_call("cdc_drop", object->name);
    catalog::delete_object(object->id);
}

// The commit settles the key, which may go on without a column that ALTER TABLE drops.
store::KeyColumns key_columns_of(const catalog::Instance& instance, bool is_alter_table) {
    const bool has_other_key = instance.key_names().size() > 1 || !pg::primary_key_of(instance.source).columns.empty();
    return is_alter_table && store::method_of(instance).can_compare() && has_other_key ? store::KeyColumns::may_go
                                                                                       : store::KeyColumns::stay;
}

void lose_part_of_source(const Dropped& dropped, bool is_alter_table) {
    const ObjectId id = dropped.use.object;
    const std::optional<catalog::Instance> instance = catalog::find_instance(id);
    if (!instance) {
        return;
    }
    if (dropped.column) {
        if (dropped.use.role == role::source && store::is_followed(*instance)) {
            store::follow_or_end(id, [&] {
                if (store::follow_dropped_column(id, *dropped.column, key_columns_of(*instance, is_alter_table))) {
                    recheck_dependents(id);
                }
            });
            // Erasing finds a displaced instance's columns by name, so a later namesake must not pass for this one.
            for (const catalog::Object& copy : displaced_by(id)) {
                if (store::follow_dropped_column(copy.id, *dropped.column, store::KeyColumns::may_go)) {
                    recheck_dependents(copy.id);
                }
            }
        }
        return;
    }
    if (dropped.use.role == role::source) {
        instance->enabled || store::is_interrupted(dropped.use.relation) ? note_dropped_source(id, dropped.name)
                                                                         : forget_former_names(id);
        store::stop_capture(id);
    } else if (store::is_followed(*instance)) {
        store::mark_removed(*instance, dropped.use.relation, "a partition was dropped");
    }
    catalog::remove_relation(id, dropped.use.relation);
}

bool follow_dropped_triggers() {
    bool any = false;
    for (const pg::Row& row : catalog::query(R"(
            SELECT address_names[1], address_names[2] FROM pg_event_trigger_dropped_objects()
            WHERE object_type = 'trigger' AND original AND address_names[3] LIKE 'pg\_cdc\_%')")) {
        const Oid table = pg::find_relation({row.get<String>(0), row.get<String>(1)});
        generated::note_rewrite(table);
        const std::optional<catalog::Instance> instance = catalog::find_instance(capture::instance_of(table));
        if (instance && instance->enabled) {
            catalog::mark_stale(instance->id, "a capture trigger was dropped: call cdc_enable_table again");
            any = true;
        }
    }
    return any;
}

// An operator class takes along the indexes that use it, and the command doesn't say which tables had them.
void follow_dropped_operator_classes() {
    for (const pg::Row& row : catalog::query(R"(
            SELECT object_id FROM cdc.objects
            WHERE kind = 'table' AND EXISTS (SELECT FROM pg_event_trigger_dropped_objects() WHERE object_type = 'operator class'))")) {
        if (const std::optional<catalog::Instance> instance = store::followed_instance(row.get<int32>(0))) {
            note_table(instance->source);
            store::follow_key(instance->id);
        }
    }
}

} // namespace

bool follow_drops(Node* statement) {
    const bool is_alter_table = IsA(statement, AlterTableStmt);
    const Vector<Dropped> all = dropped_relations();
    for (const Dropped& dropped : all) {
        if (dropped.is_storage()) {
            lose_storage(dropped, statement);
        } else if (dropped.use.is_generated() && !dropped.column) {
            catalog::remove_relation(dropped.use.object, dropped.use.relation);
        }
    }
    Set<ObjectId> sources;
    for (const Dropped& dropped : all) {
        if (!dropped.use.is_generated() && catalog::find_object(dropped.use.object) &&
            catalog::transform_of(dropped.use.object) == 0) {
            lose_part_of_source(dropped, is_alter_table);
            sources.insert(dropped.use.object);
        }
    }
    follow_dropped_operator_classes();
    if (!is_alter_table) {
        std::for_each(sources.begin(), sources.end(), store::log_ddl);
    }
    return follow_dropped_triggers() || !all.empty();
}

void recheck_dependents(ObjectId id) {
    for (const ObjectId dependent : catalog::dependents_of(id)) {
        if (catalog::get_object(dependent).is_model()) {
            generated::lock_object_for_ddl(dependent);
            catalog::Object model = catalog::get_object(dependent);
            model.due = true;
            model::note_lost_column(model);
            catalog::update_object(model);
        }
    }
}

} // namespace cdc::control
