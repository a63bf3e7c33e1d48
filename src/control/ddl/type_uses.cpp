#include "control/ddl/type_uses.hpp"

#include "catalog/instance.hpp"
#include "catalog/object.hpp"
#include "model/retype/retyping.hpp"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_depend.h"
}

namespace cdc::control {
namespace {

enum class Toward { dependents, referenced };

void scan_dependencies(const ObjectAddress& object, Toward toward, FunctionRef<void(const FormData_pg_depend&)> visit) {
    const bool by_referenced = toward == Toward::dependents;
    pg::IndexScan scan(DependRelationId, by_referenced ? DependReferenceIndexId : DependDependerIndexId, SnapshotSelf);
    for (scan.seek({{0, BTEqualStrategyNumber, ObjectIdGetDatum(object.classId)},
                    {1, BTEqualStrategyNumber, ObjectIdGetDatum(object.objectId)}});
         scan.next();) {
        visit(*reinterpret_cast<Form_pg_depend>(GETSTRUCT(ExecFetchSlotHeapTuple(scan.slot(), false, nullptr))));
    }
}

bool is_column(const ObjectAddress& object) {
    return object.classId == RelationRelationId && object.objectSubId > 0;
}

std::optional<catalog::RelationUse> generated_use(Oid relation) {
    for (catalog::RelationUse& use : catalog::uses_of(relation)) {
        if (use.is_generated()) {
            return std::move(use);
        }
    }
    return std::nullopt;
}

// A walk over objects that visits each once. It ends at generated columns, since those will get another type.
class DependencyWalk {
public:
    void add(const ObjectAddress& object) {
        if (seen_.insert({object.classId, object.objectId, static_cast<Oid>(object.objectSubId)}).second) {
            objects_.push_back(object);
        }
    }

    TypeUses run(FunctionRef<void(const ObjectAddress&)> visit) {
        // NOLINTNEXTLINE(modernize-loop-convert): visiting adds to the list
        for (std::size_t i = 0; i < objects_.size(); ++i) {
            CHECK_FOR_INTERRUPTS();
            if (const ObjectAddress object = objects_[i]; !is_column(object) || !generated_use(object.objectId)) {
                visit(object);
            }
        }
        TypeUses uses;
        for (const ObjectAddress& object : objects_) {
            if (is_column(object) && seen_.count({object.classId, object.objectId, 0}) == 0) {
                note(object, uses);
            }
        }
        return uses;
    }

private:
    static void note(const ObjectAddress& column, TypeUses& uses) {
        const std::optional<catalog::RelationUse> use = generated_use(column.objectId);
        const String name = get_attname(column.objectId, static_cast<AttrNumber>(column.objectSubId), false);
        if (!use) {
            uses.others.push_back(column);
        } else if (use->role == catalog::role::changes) {
            const Strings names = catalog::get_instance(use->object).all_names();
            if (const auto found = std::find(names.begin(), names.end(), name); found != names.end()) {
                uses.stores[use->object].insert(static_cast<int>(found - names.begin()));
            }
        } else if (const catalog::Object model = catalog::get_object(use->object);
                   model.is_model() && model::keeps_column(model, *use, name)) {
            uses.models[use->object][column.objectId].push_back(name);
        }
    }

    Set<std::array<Oid, 3>> seen_;
    Vector<ObjectAddress> objects_;
};

} // namespace

bool TypeUses::reaches_tables() const {
    return std::any_of(others.begin(), others.end(), [](const ObjectAddress& column) {
        return contains(std::array{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE}, get_rel_relkind(column.objectId));
    });
}

// An object takes along the one that it is a part of, as a rule does its view. A generated view is defined anew.
TypeUses columns_dropped_with(const Vector<ObjectAddress>& objects) {
    DependencyWalk walk;
    std::for_each(objects.begin(), objects.end(), [&](const ObjectAddress& object) { walk.add(object); });
    return walk.run([&](const ObjectAddress& object) {
        scan_dependencies(object, Toward::dependents, [&](const FormData_pg_depend& row) {
            if (object.objectSubId == 0 || row.refobjsubid == object.objectSubId) {
                walk.add({row.classid, row.objid, row.objsubid});
            }
        });
        scan_dependencies(object, Toward::referenced, [&](const FormData_pg_depend& row) {
            const bool is_part = row.deptype == DEPENDENCY_INTERNAL || row.deptype == DEPENDENCY_EXTENSION;
            if (is_part && row.objsubid == object.objectSubId &&
                (row.refclassid != RelationRelationId || !generated_use(row.refobjid))) {
                walk.add({row.refclassid, row.refobjid, row.refobjsubid});
            }
        });
    });
}

TypeUses columns_holding(Oid type) {
    DependencyWalk walk;
    walk.add({TypeRelationId, type, 0});
    return walk.run([&](const ObjectAddress& object) {
        if (is_column(object)) {
            if (const Oid row_type = get_rel_type_id(object.objectId); row_type != InvalidOid) {
                walk.add({TypeRelationId, row_type, 0});
            }
            return;
        }
        scan_dependencies(object, Toward::dependents, [&](const FormData_pg_depend& row) {
            if (const ObjectAddress user{row.classid, row.objid, row.objsubid};
                user.classId == TypeRelationId || is_column(user)) {
                walk.add(user);
            }
        });
    });
}

Vector<Oid> tables_of_type(Oid relation) {
    Vector<Oid> tables;
    for (const pg::Row& table :
         catalog::query("SELECT oid FROM pg_class WHERE reloftype = $1", {pg::Reference{get_rel_type_id(relation)}})) {
        tables.push_back(table.get<Oid>(0));
    }
    return tables;
}

} // namespace cdc::control
