#include "control/admin/manage.hpp"

#include "store/derived/derived_store.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "control/models/model_ops.hpp"
#include "catalog/admin_log.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "sink/declare/declare.hpp"
#include "sink/source/source.hpp"
#include "store/lifecycle/disable.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/following.hpp"
#include "store/lifecycle/skipped_tables.hpp"
#include "store/views/grants.hpp"
#include "store/schema/task.hpp"
#include "model/declare/leftovers.hpp"

extern "C" {
#include "catalog/pg_authid.h"
}

namespace cdc::control {
namespace {

namespace kind = catalog::kind;

Vector<catalog::Object> tables_of(const catalog::Object& task) {
    Vector<catalog::Object> tables = catalog::objects_of_kind(kind::table);
    tables.erase(std::remove_if(tables.begin(), tables.end(),
                                [&](const catalog::Object& table) {
                                    return table.task != task.id || catalog::transform_of(table.id) != 0;
                                }),
                 tables.end());
    return tables;
}

Vector<catalog::Object> users_of(const catalog::Object& object) {
    Vector<catalog::Object> users = object.kind == kind::task ? tables_of(object) : Vector<catalog::Object>();
    const ObjectId own_store = catalog::store_of(object.id);
    for (const ObjectId id : catalog::dependents_of(object.id)) {
        for (const ObjectId user : id == own_store ? catalog::dependents_of(id) : Vector<ObjectId>{id}) {
            users.push_back(catalog::get_object(user));
        }
    }
    return users;
}

void require_unused(const catalog::Object& object, const String& hint) {
    if (const Vector<catalog::Object> users = users_of(object); !users.empty()) {
        pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                 text("cannot drop {} because {} depends on it", object.display(), users.front().display()),
                 {.hint = hint});
    }
}

// Whether it is a consumer or a sink that holds on to one of the current user's tables, which its owner may no longer
// read.
bool is_stray_reader(const catalog::Object& object) {
    const auto is_stray_on = [&](ObjectId source) {
        return pg::acts_for(catalog::owner_of(catalog::get_object(source))) &&
               !store::may_read(source, object.declared_owner);
    };
    return (object.kind == kind::consumer || object.kind == kind::sink) &&
           std::ranges::any_of(catalog::dependencies_of(object.id), is_stray_on);
}

// A followed schema doesn't capture the table again.
void keep_disabled(const catalog::Object& table) {
    store::leave_uncaptured(catalog::find_relation(table.id, catalog::role::source), store::disabled_by_user);
}

// `clear_users` runs before the locks, so that a refusal holds nobody up, and again for dependents made meanwhile.
void lock_for_removal(const catalog::Object& object, FunctionRef<void()> clear_users) {
    clear_users();
    if (object.kind == kind::task) {
        store::close_task(object.id);
    } else if (object.kind == kind::table) {
        const bool was_enabled = catalog::instance_state(object.id).enabled;
        store::stop_capture(object.id);
        if (was_enabled || !store::find_skip(catalog::find_relation(object.id, catalog::role::source))) {
            keep_disabled(object);
        }
    } else if (object.kind == kind::sink) {
        sink::lock_for_change(object.id);
    }
    catalog::lock_objects(catalog::with_input_models(object.id));
    clear_users();
}

// Another call may have removed the object while this one waited for its lock.
void log_removal(const char* call, const catalog::Object& object) {
    if (catalog::find_object(object.id)) {
        catalog::log_admin_call(call, object.name);
    }
}

void end_capture(const char* call, const catalog::Object& table) {
    catalog::require_owner(table);
    if (store::stop_capture(table.id)) {
        catalog::log_admin_call(call, table.name);
    }
}

} // namespace

void set_paused(const catalog::Object& object, bool paused) {
    if (object.kind == kind::consumer) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} cannot be paused", object.display()),
                 {.hint = "It moves only when cdc_next_range or cdc_ack is called."});
    }
    if (object.serves_jobs() && object.kind != kind::job) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} cannot be paused", object.display()),
                 {.hint = "Pause the jobs that use it."});
    }
    if (object.kind == kind::sink) {
        catalog::require_owner(object);
        sink::lock_for_change(object.id);
    }
    catalog::Object current = catalog::lock_own(object);
    // A table's task has gone on while the table was paused.
    current.due |= current.paused && !paused && current.kind == kind::table;
    if (std::exchange(current.paused, paused) != paused) {
        catalog::note_new_state(current.id);
    }
    catalog::update_object(current);
}

void drop(const catalog::Object& object, bool cascade, bool drop_data, void (*check)(const catalog::Object&)) {
    check_stack_depth();
    if (!is_stray_reader(object)) {
        catalog::require_owner(object);
    }
    check(object);
    if (drop_data && object.kind == kind::sink) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("cannot drop the data of {}", object.display()),
                 {.detail = "Its rows are in the target, whose tables other origins may share.",
                  .hint = "Drop the sink without drop_data, and delete its rows in the target."});
    }
    lock_for_removal(object, [&] {
        if (!cascade) {
            require_unused(object, "Drop that first, or pass cascade => true.");
        }
        // The newest dependent goes first: a hub stops reading a table once the link that brought the table is gone.
        for (Vector<catalog::Object> users = users_of(object); !users.empty(); users = users_of(object)) {
            drop(users.back(), cascade, drop_data, check);
        }
    });
    log_removal("cdc_drop", object);
    if (object.is_model()) {
        ops_of(object).withdraw(object);
        if (!drop_data) {
            model::note_leftovers(object);
        }
    }
    if (const ObjectId own_store = catalog::store_of(object.id); own_store != 0) {
        store::drop_derived_store(own_store, drop_data, cascade);
    }
    const Vector<ObjectId> shipped =
        object.kind == kind::sink ? catalog::dependencies_of(object.id) : Vector<ObjectId>();
    store::remove_object(object, drop_data, cascade);
    std::ranges::for_each(shipped, sink::track_changes);
}

void disable_table(const catalog::Object& table, bool keep_history) {
    if (keep_history) {
        end_capture("cdc_disable_table", table);
        keep_disabled(table);
    } else {
        catalog::require_owner(table);
        lock_for_removal(table,
                         [&] { require_unused(table, "Remove that with cdc_drop first, or keep the history."); });
        log_removal("cdc_disable_table", table);
        keep_disabled(table);
        store::remove_object(table, true, false);
    }
}

void disable_database() {
    pg::require_owner(ROLE_PG_DATABASE_OWNER, "the database");
    store::end_all_following();
    for (const catalog::Object& table : catalog::objects_of_kind(kind::table)) {
        if (catalog::transform_of(table.id) == 0) {
            end_capture("cdc_disable_db", table);
        }
    }
}

} // namespace cdc::control
