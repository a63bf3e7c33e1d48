#include "definitions/definitions.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/lookup.hpp"
#include "catalog/version.hpp"
#include "definitions/order.hpp"
#include "definitions/passages.hpp"
#include "pg/error.hpp"
#include "pg/expression.hpp"
#include "sink/declare/declare.hpp"
#include "store/lifecycle/followed_schemas.hpp"

namespace cdc::definitions {
namespace {

namespace kind = catalog::kind;

Passage passage_of(Script& script, const catalog::Object& object) {
    if (object.serves_jobs()) {
        return job_passage(script, object);
    }
    if (object.is_transform()) {
        return transform_passage(script, object);
    }
    if (object.is_model()) {
        return object.kind == kind::cube ? cube_passage(script, object) : model_passage(script, object);
    }
    if (object.kind == kind::sink) {
        return {script.creating(kind::sink).call(sink::arguments_of(object)), object.declared_owner};
    }
    if (object.kind == kind::table) {
        return table_passage(script, object);
    }
    return object.kind == kind::task ? task_passage(script, object) : consumer_passage(script, object);
}

bool role_is_there(Oid role) {
    return SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(role));
}

// A transform makes its own store, and another database the consumer that stands for it: "remote <instance> <lsn>".
bool is_declared_by_user(const catalog::Object& object) {
    const StringView name = object.name;
    const std::size_t number = name.find_last_not_of("0123456789");
    const bool is_remote = object.kind == kind::consumer && name.starts_with("remote ") && name[number] == ' ' &&
                           number > std::strlen("remote ") && number + 1 < name.size();
    return !is_remote && (object.kind != kind::table || catalog::transform_of(object.id) == 0);
}

void add_followed_schemas(Script& script) {
    for (const pg::Row& row : catalog::query("SELECT n.oid, follower::oid FROM cdc.follows JOIN pg_namespace n "
                                             "ON n.nspname::text = schema_name ORDER BY schema_name")) {
        if (role_is_there(row.get<Oid>(1)) && pg::acts_for(row.get<Oid>(1))) {
            script.add(followed_schema_passage(script, row.get<Oid>(0)));
        }
    }
}

} // namespace

String definition_of(const String& name) {
    catalog::require_own_version();
    std::optional<catalog::Object> object = catalog::find_object(name);
    const Oid schema = object ? InvalidOid : get_namespace_oid(name.c_str(), true);
    const std::optional<store::FollowedSchema> followed = store::find_followed_schema(schema);
    if (followed) {
        pg::require_owner(followed->follower, text("the following of schema {}", name));
    } else {
        object = catalog::find_named(name, kind::of_jobs);
        catalog::require_owner(*object);
    }
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    Script script;
    script.add(followed ? followed_schema_passage(script, schema) : passage_of(script, *object));
    return script.finish();
}

String export_all() {
    catalog::require_own_version();
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    Vector<catalog::Object> owned;
    for (const catalog::Object& object : catalog::all_objects()) {
        if (const Oid owner = catalog::owner_of(object);
            role_is_there(owner) && pg::acts_for(owner) && is_declared_by_user(object)) {
            owned.push_back(object);
        }
    }
    Script script;
    for (const catalog::Object& object : in_order_of_making(owned)) {
        CHECK_FOR_INTERRUPTS();
        script.add(passage_of(script, object));
    }
    // Last, so that each table has been enabled with its own options.
    add_followed_schemas(script);
    return script.finish();
}

} // namespace cdc::definitions
