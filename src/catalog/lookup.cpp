#include "catalog/lookup.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"

namespace cdc::catalog {
namespace {

// InvalidOid for text that names no relation, or isn't a name at all.
Oid relation_named(const String& name) {
    Oid relation = InvalidOid;
    pg::attempt([&] { relation = DatumGetObjectId(pg::from_text(REGCLASSOID, name)); });
    return pg::relation_exists(relation) ? relation : InvalidOid;
}

// Users know a transform and its store as one object.
Object as_users_know(Object object) {
    const ObjectId transform = object.kind == kind::table ? transform_of(object.id) : 0;
    return transform != 0 ? get_object(transform) : std::move(object);
}

} // namespace

Object find_named(const String& name, std::span<const char* const> wanted) {
    std::optional<Object> object = find_object(name);
    if (object && (!object->serves_jobs() || contains(wanted, object->kind))) {
        return as_users_know(std::move(*object));
    }
    const Oid relation = relation_named(name);
    for (const char* use : {role::source, role::table}) {
        if (const ObjectId id = find_user(relation, use); id != 0) {
            return as_users_know(get_object(id));
        }
    }
    if (object) {
        return std::move(*object);
    }
    if (const ObjectId id = find_user(relation, role::partition); id != 0) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 text("{} is captured as a partition of {}", pg::display_name(relation), get_object(id).display()),
                 {.hint = "Name the partitioned table."});
    }
    for (const RelationUse& use : relation == InvalidOid ? Vector<RelationUse>() : uses_of(relation)) {
        if (use.is_generated()) {
            const Object owner = find_object(transform_of(use.object)).value_or(get_object(use.object));
            pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                     text("{} is generated for {}", pg::display_name(relation), owner.display()),
                     {.hint = text("Pass the name {}.", quote_literal_cstr(owner.name.c_str()))});
        }
    }
    if (relation != InvalidOid) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} is not captured", pg::display_name(relation)),
                 {.hint = "Call cdc_enable_table first."});
    }
    pg::fail(ERRCODE_UNDEFINED_OBJECT, text("pg_cdc has nothing named \"{}\"", name),
             {.hint = "cdc.status and cdc.consumers list the names."});
}

Object find_table(const String& name) {
    Object object = find_named(name);
    if (object.kind == kind::table) {
        return object;
    }
    if (object.is_transform()) {
        const ObjectId store = store_of(object.id);
        if (store == 0) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} keeps no history", object.display()),
                     {.hint = "Declare it again with history => true and replace => true."});
        }
        return get_object(store);
    }
    if (const ObjectId id = find_user(relation_named(name), role::source); id != 0) {
        return get_object(id);
    }
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a captured table", object.display()));
}

Object find_own_table(const String& name, const char* action) {
    if (const Object object = find_named(name); object.is_transform()) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("cannot {} {}", action, object.display()),
                 {.detail = "Its rows and their history are computed from its inputs.",
                  .hint = "Do this to the tables that it reads, or use cdc_pause, cdc_rebuild or cdc_drop."});
    }
    return find_table(name);
}

} // namespace cdc::catalog
