#include "control/ddl/type_changes.hpp"

#include "control/ddl/shipped_tables.hpp"
#include "catalog/sink_marks.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "control/ddl/retyped_columns.hpp"
#include "control/ddl/type_uses.hpp"
#include "model/retype/retyping.hpp"
#include "pg/error.hpp"
#include "store/ddl/columns.hpp"
#include "generated/ddl_locks.hpp"
#include "store/ddl/follow.hpp"
#include "store/load/sweep.hpp"
#include "transform/query/following.hpp"
#include "pg/alter_table.hpp"

extern "C" {
#include "catalog/pg_namespace.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
}

namespace cdc::control {
namespace {

// Nothing unless the current user may drop the object, since the command has yet to check that; it then says what is
// wrong itself. The lookup's lock is given back, so that the command's own needn't be an upgrade.
std::optional<ObjectAddress> own_object(ObjectType kind, Node* name) {
    std::optional<ObjectAddress> found;
    pg::attempt([&] {
        pg::dry_run([&] {
            Relation relation = nullptr;
            const ObjectAddress object = get_object_address(kind, name, &relation, AccessShareLock, false);
            const Oid schema = get_object_namespace(&object);
            if (schema == InvalidOid ||
                !pg::acts_for(GetSysCacheOid1(NAMESPACEOID, Anum_pg_namespace_nspowner, ObjectIdGetDatum(schema)))) {
                check_object_ownership(GetUserId(), kind, object, name, relation);
            }
            found = object;
        });
    });
    return found;
}

// The source of an instance, if the command reaches its columns too.
Oid reached_source(const TypeUses& uses, ObjectId instance) {
    const Oid source = catalog::find_relation(instance, catalog::role::source);
    const auto is_its = [&](const ObjectAddress& column) { return column.objectId == source; };
    return std::any_of(uses.others.begin(), uses.others.end(), is_its) ? source : InvalidOid;
}

// Called before any source or change table is locked, so that writers go on during the wait.
void wait_for_readers(const TypeUses& uses) {
    for (const auto& [id, indexes] : uses.stores) {
        generated::wait_for_readers(id);
    }
    for (const auto& [id, columns] : uses.models) {
        generated::wait_for_readers(id);
    }
}

// A writer holds the source before the store, so the lock that the command will take on the source comes first.
void release(const TypeUses& uses, LOCKMODE source_lock, FunctionRef<pg::ColumnType(const pg::ColumnType&)> new_type) {
    wait_for_readers(uses);
    for (const auto& [id, indexes] : uses.stores) {
        if (const Oid source = reached_source(uses, id); source != InvalidOid) {
            pg::lock_leaves(source, source_lock);
        }
        store::change_columns(id, store::Views::stub, [&, &indexes = indexes](catalog::Instance& instance) {
            for (const int index : indexes) {
                store::release_type(instance, index, new_type(instance.columns[index].type));
            }
        });
        recheck_dependents(id);
    }
    for (const auto& [id, columns] : uses.models) {
        model::release_types(id, columns);
    }
}

void release_for_good(const TypeUses& uses) {
    release(uses, AccessExclusiveLock, [](const pg::ColumnType& type) { return pg::lasting_type(type); });
}

// The stored values of a composite type are about to lose an attribute.
void keep_whole_values(Oid relation) {
    const TypeUses uses = columns_holding(get_rel_type_id(relation));
    wait_for_readers(uses);
    for (const auto& [id, indexes] : uses.stores) {
        store::change_columns(id, store::Views::stub, [&, &indexes = indexes](catalog::Instance& instance) {
            Vector<store::Retyping> retypings;
            for (const int index : indexes) {
                const pg::Column column = instance.columns[index].column();
                retypings.push_back({index, pg::Conversion::exact(column, column.type, instance.owner()), true});
            }
            store::retype_columns(instance, retypings);
        });
    }
    for (const auto& [id, columns] : uses.models) {
        model::keep_whole_values(id, columns);
    }
}

void before_dropping(const TypeUses& uses) {
    release_for_good(uses);
    Set<Oid> relations;
    for (const ObjectAddress& column : uses.others) {
        if (get_rel_type_id(column.objectId) != InvalidOid) {
            relations.insert(column.objectId);
        }
    }
    std::for_each(relations.begin(), relations.end(), keep_whole_values);
}

// Without CASCADE, another column that would go makes the command fail.
void before_dropping(const Vector<ObjectAddress>& objects, DropBehavior behavior) {
    if (const TypeUses uses = columns_dropped_with(objects); behavior == DROP_CASCADE || uses.others.empty()) {
        before_dropping(uses);
    }
}

void before_drop(const DropStmt& drop) {
    Vector<ObjectAddress> objects;
    for (int i = 0; drop.removeType != OBJECT_INDEX && i < list_length(drop.objects); ++i) {
        if (const auto object = own_object(drop.removeType, static_cast<Node*>(list_nth(drop.objects, i)))) {
            objects.push_back(*object);
        }
    }
    before_dropping(objects, drop.behavior);
}

void before_drop_owned(const DropOwnedStmt& drop) {
    Vector<ObjectAddress> objects;
    for (int i = 0; i < list_length(drop.roles); ++i) {
        const Oid role = get_rolespec_oid(list_nth_node(RoleSpec, drop.roles, i), false);
        if (!pg::acts_for(role)) {
            return;
        }
        for (const pg::Row& row : catalog::query(R"(
                SELECT classid, objid FROM pg_shdepend
                WHERE refclassid = 'pg_authid'::regclass AND refobjid = $1 AND deptype = 'o' AND dbid = $2)",
                                                 {pg::Reference{role}, pg::Reference{MyDatabaseId}})) {
            objects.push_back({row.get<Oid>(0), row.get<Oid>(1), 0});
        }
    }
    before_dropping(objects, drop.behavior);
}

// A relation's row type may be a stored column's. The server refuses to retype an attribute while any table has it.
void before_attribute_change(Node* statement) {
    for (const AlterTableCmd* action : pg::actions_of(statement, {AT_DropColumn, AT_AlterColumnType})) {
        const bool is_drop = action->subtype == AT_DropColumn;
        const Oid relation = RangeVarGetRelid(castNode(AlterTableStmt, statement)->relation, NoLock, true);
        const Oid row_type = get_rel_type_id(relation);
        if (row_type == InvalidOid || !pg::acts_for(pg::owner_of(relation))) {
            continue;
        }
        const AttrNumber column = get_attnum(relation, action->name);
        const Vector<catalog::RelationUse> roles = catalog::uses_of(relation);
        if (column <= 0 ||
            std::any_of(roles.begin(), roles.end(), [](const auto& use) { return use.is_generated(); })) {
            continue;
        }
        if (is_drop && action->behavior == DROP_CASCADE) {
            before_dropping(columns_dropped_with({{RelationRelationId, relation, column}}));
        } else if (is_drop) {
            keep_whole_values(relation);
        } else if (const TypeUses uses = columns_holding(row_type); !uses.reaches_tables()) {
            release_for_good(uses);
        }
    }
}

// ADD CONSTRAINT, SET NOT NULL and VALIDATE CONSTRAINT check every stored value.
std::optional<TypeUses> columns_checked_by(const AlterDomainStmt& change) {
    const bool checks_values = change.subtype == 'C' ? !reinterpret_cast<Constraint*>(change.def)->skip_validation
                                                     : change.subtype == 'O' || change.subtype == 'V';
    const std::optional<ObjectAddress> domain =
        checks_values ? own_object(OBJECT_DOMAIN, reinterpret_cast<Node*>(makeTypeNameFromNameList(change.typeName)))
                      : std::nullopt;
    return domain ? std::optional(columns_holding(domain->objectId)) : std::nullopt;
}

// Old values need not meet a domain's new constraint. Afterwards the columns return to it, as if they were retyped.
void before_domain_change(const AlterDomainStmt& change) {
    if (const std::optional<TypeUses> uses = columns_checked_by(change)) {
        release(*uses, ShareLock,
                [](const pg::ColumnType& type) { return type.base() != type ? type.base() : pg::lasting_type(type); });
    }
}

bool after_domain_change(const AlterDomainStmt& change) {
    bool followed = false;
    for (const ObjectAddress& column : columns_checked_by(change).value_or(TypeUses()).others) {
        const std::optional<catalog::Instance> instance =
            catalog::find_instance(catalog::find_user(column.objectId, catalog::role::source));
        if (instance && store::is_followed(*instance) && store::follow_columns(instance->id)) {
            store::log_ddl(instance->id);
            followed = true;
        }
    }
    return followed;
}

// A link or satellite offers its hubs' keys without storing them, so a model can name a key from several steps away.
void add_with_readers(ObjectId id, Set<ObjectId>& models) {
    check_stack_depth();
    if (catalog::get_object(id).is_model() && models.insert(id).second) {
        for (const ObjectId reader : catalog::dependents_besides_sinks(id)) {
            add_with_readers(reader, models);
        }
    }
}

// Stored values show the new label by themselves, but the vault's hashes and the constants of definitions have its
// text.
bool after_label_rename(const AlterEnumStmt& change) {
    const Oid type = typenameTypeId(nullptr, makeTypeNameFromNameList(change.typeName));
    const TypeUses uses = columns_holding(type);
    Set<ObjectId> models;
    Set<ObjectId> holders;
    Set<ObjectId> models_on_holders;
    ship_again(uses, &change);
    for (const auto& [id, indexes] : uses.stores) {
        holders.insert(id);
        const catalog::Instance instance = catalog::get_instance(id);
        if (std::any_of(indexes.begin(), indexes.end(), [&](int i) { return instance.columns[i].key_position > 0; })) {
            generated::lock_object_for_ddl(id);
            store::forget_key_texts(id);
        }
        for (const ObjectId reader : catalog::dependents_of(id)) {
            if (model::reads_any(reader, id, indexes)) {
                models.insert(reader);
            }
        }
    }
    for (const auto& [id, columns] : uses.models) {
        add_with_readers(id, models_on_holders);
        holders.insert(id);
    }
    models.merge(models_on_holders);
    for (const ObjectId id : models) {
        model::follow_renamed_label(id, type, change.oldVal, change.newVal);
    }
    return transform::follow_renamed_label(type, change.oldVal, change.newVal, holders) || !models.empty();
}

// A value of a composite type prints with a place for each attribute.
void after_attribute_change(Node* statement) {
    if (pg::actions_of(statement, {AT_AddColumn, AT_DropColumn}).empty()) {
        return;
    }
    const Oid row_type = get_rel_type_id(RangeVarGetRelid(castNode(AlterTableStmt, statement)->relation, NoLock, true));
    if (row_type != InvalidOid && !catalog::objects_of_kind(catalog::kind::sink).empty()) {
        ship_again(columns_holding(row_type));
    }
}

} // namespace

void before_type_command(Node* statement) {
    if (IsA(statement, AlterDomainStmt)) {
        before_domain_change(*castNode(AlterDomainStmt, statement));
    } else if (IsA(statement, AlterTableStmt)) {
        before_attribute_change(statement);
    } else if (IsA(statement, DropStmt)) {
        before_drop(*castNode(DropStmt, statement));
    } else if (IsA(statement, DropOwnedStmt)) {
        before_drop_owned(*castNode(DropOwnedStmt, statement));
    }
}

bool after_type_command(Node* statement) {
    if (IsA(statement, AlterDomainStmt)) {
        return after_domain_change(*castNode(AlterDomainStmt, statement));
    }
    if (IsA(statement, AlterEnumStmt) && castNode(AlterEnumStmt, statement)->oldVal != nullptr) {
        return after_label_rename(*castNode(AlterEnumStmt, statement));
    }
    if (!IsA(statement, AlterTableStmt)) {
        return false;
    }
    after_attribute_change(statement);
    return follow_retyped_columns(*castNode(AlterTableStmt, statement));
}

} // namespace cdc::control
