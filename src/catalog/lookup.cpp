#include "catalog/lookup.hpp"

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

} // namespace

Object find_named(const String& name, std::span<const char* const> wanted) {
    std::optional<Object> object = find_object(name);
    if (object && (!object->serves_jobs() || contains(wanted, object->kind))) {
        return std::move(*object);
    }
    const Oid relation = relation_named(name);
    for (const char* use : {role::source, role::table}) {
        if (const ObjectId id = find_user(relation, use); id != 0) {
            return get_object(id);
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
    if (relation != InvalidOid) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} is not captured", pg::display_name(relation)),
                 {.hint = "Call cdc_enable_table first."});
    }
    pg::fail(ERRCODE_UNDEFINED_OBJECT, text("pg_cdc has nothing named \"{}\"", name),
             {.hint = "cdc.status lists the names."});
}

Object find_table(const String& name) {
    Object object = find_named(name);
    if (object.kind == kind::table) {
        return object;
    }
    if (const ObjectId id = find_user(relation_named(name), role::source); id != 0) {
        return get_object(id);
    }
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a captured table", object.display()));
}

} // namespace cdc::catalog
