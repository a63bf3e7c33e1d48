#include "sink/source/source.hpp"

#include "catalog/relations.hpp"
#include "catalog/sink_marks.hpp"
#include "generated/row_marks.hpp"
#include "model/base/definition.hpp"
#include "pg/error.hpp"
#include "store/schema/shared_values.hpp"
#include "store/views/row_security.hpp"
#include "transform/query/definition.hpp"

extern "C" {
#include "utils/rls.h"
}

namespace cdc::sink {
namespace {

using Action = catalog::SinkMark::Action;

void require_select(const catalog::Object& source, const Vector<Oid>& tables, Oid role) {
    Strings names;
    for (const Oid table : tables) {
        if (table != InvalidOid && pg_class_aclcheck(table, role, ACL_SELECT) != ACLCHECK_OK) {
            names.push_back(pg::display_name(table));
        }
    }
    if (!names.empty()) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 text("role \"{}\" may not read all of {}", pg::role_name(role), source.display()),
                 {.hint = text("Its owner can GRANT SELECT ON {} TO {}.", join(names),
                               quote_identifier(pg::role_name(role).c_str()))});
    }
}

// A sink that has shipped nothing of a source can have missed nothing.
bool has_begun(ObjectId sink, ObjectId source) {
    return !catalog::query("SELECT FROM cdc.shipments WHERE object_id = $1", {sink}).empty() &&
           !catalog::has_marked(sink, source, Action::copy);
}

} // namespace

Strings row_key(const catalog::Object& model) {
    if (model.is_transform()) {
        return transform::Definition::of(model).key;
    }
    Strings key = pg::primary_key_of(catalog::find_relation(model.id, catalog::role::table)).columns;
    if (key.empty() && model.kind != catalog::kind::cube) {
        const model::Definition definition = model::Definition::of(model);
        for (const String& name : definition.state.table(catalog::role::table).identity) {
            key.push_back(definition.housekeeping_name(name));
        }
    }
    return key;
}

void require_readable(ObjectId source, Oid role) {
    const catalog::Object object = catalog::get_object(source);
    if (object.is_model()) {
        const Oid table = catalog::find_relation(source, catalog::role::table);
        require_select(object, {table}, role);
        if (check_enable_rls(table, role, true) == RLS_ENABLED) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     text("row security would hide rows of {} from role \"{}\"", object.display(), pg::role_name(role)),
                     {.hint = "Use a role that its policies don't apply to, such as one that has BYPASSRLS."});
        }
        return;
    }
    const catalog::Instance instance = catalog::get_instance(source);
    store::require_store_access(instance, role);
    Vector<Oid> tables{instance.current_table, instance.prior_table};
    for (const store::SharedColumn& column : store::shared_columns(instance)) {
        tables.push_back(column.table);
    }
    require_select(object, tables, role);
}

// Both locks wait for whoever is leaving marks by the list of sinks as it was.
void track_changes(ObjectId source) {
    const std::optional<catalog::Object> object = catalog::find_object(source);
    if (!object) {
        return;
    }
    const Oid table = object->is_model() ? catalog::find_relation(source, catalog::role::table) : InvalidOid;
    catalog::lock_object(source);
    if (table != InvalidOid) {
        LockRelationOid(table, ShareRowExclusiveLock);
    }
    const Vector<ObjectId> sinks = catalog::sinks_of(source);
    catalog::execute("DELETE FROM cdc.sink_marks WHERE source_id = $1 AND sink_id <> ALL ($2)", {source, sinks});
    if (!pg::relation_exists(table)) {
        return;
    }
    if (sinks.empty()) {
        generated::stop_marking_rows(table);
    } else if (!generated::marks_rows(table)) {
        generated::start_marking_rows(table);
        for (const ObjectId sink : sinks) {
            if (has_begun(sink, source)) {
                catalog::mark_for_sink(sink, source, {.action = Action::replace});
            }
        }
    }
}

void require_tracked(ObjectId source) {
    const catalog::Object object = catalog::get_object(source);
    if (object.is_model() && !generated::marks_rows(catalog::find_relation(source, catalog::role::table))) {
        pg::fail(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            text("a trigger of pg_cdc on {} has been dropped or disabled", object.display()),
            {.detail = "Without pg_cdc_sink and pg_cdc_truncate, a sink can't tell which of its rows have changed.",
             .hint = "Enable the triggers again, or call cdc_rebuild for the sink."});
    }
}

} // namespace cdc::sink
