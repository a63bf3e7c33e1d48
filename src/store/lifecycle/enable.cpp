#include "store/lifecycle/enable.hpp"

#include "catalog/admin_log.hpp"
#include "catalog/cursor.hpp"
#include "catalog/restore.hpp"
#include "pg/error.hpp"
#include "store/load/compare.hpp"
#include "generated/publications.hpp"
#include "generated/ddl_locks.hpp"
#include "store/ddl/follow.hpp"
#include "generated/generate.hpp"
#include "store/load/load.hpp"
#include "store/views/objects.hpp"
#include "store/views/grants.hpp"
#include "store/lifecycle/request.hpp"
#include "store/lifecycle/skipped_tables.hpp"
#include "store/schema/source.hpp"
#include "store/schema/task.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/method.hpp"
#include "catalog/awaited.hpp"
#include "store/ddl/key_change.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;

constexpr int64 largest_automatic_load = int64{32} * 1024 * 1024;

// A view or a foreign table has no size to go by, and has no writers that a load would keep waiting.
bool loads_now(const EnableRequest& request) {
    return request.initial_load == "now" ||
           (request.initial_load == "auto" && stored_bytes(request.source).value_or(0) < largest_automatic_load);
}

// The instance of this source, or one of this name whose source is gone or disabled.
std::optional<catalog::Object> existing_object(const EnableRequest& request) {
    if (const ObjectId id = catalog::find_user(request.source, catalog::role::source); id != 0) {
        catalog::Object object = catalog::get_object(id);
        if (catalog::get_instance(id).enabled || request.capture_instance.value_or(object.name) == object.name) {
            return object;
        }
        catalog::remove_relation(id, request.source);
    }
    std::optional<catalog::Object> namesake = catalog::find_object(describe_object(request).name);
    if (namesake && (namesake->kind != catalog::kind::table || catalog::get_instance(namesake->id).enabled)) {
        pg::fail(ERRCODE_DUPLICATE_OBJECT, text("{} already exists", namesake->display()),
                 {.hint = "Choose other names with capture_instance => '...' and view_name => '...'."});
    }
    return namesake;
}

bool is_capturing(const Instance& instance) {
    return instance.enabled && method_of(instance).is_attached(instance);
}

void require_same_key(const EnableRequest& request, const catalog::Object& object, const Instance& instance) {
    const Vector<pg::Column> columns = pg::columns_of(request.source);
    for (const String& name : instance.key_names()) {
        if (pg::find_column(columns, name) == nullptr) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT,
                     text("{} keeps the history of {} by column \"{}\", which {} does not have", object.display(),
                          instance.source == request.source ? "this table" : "a dropped or disabled table", name,
                          pg::display_name(request.source)),
                     {.hint = text("To keep that history, pass another capture_instance and view_name. To remove it, "
                                   "call cdc_drop({}, drop_data => true).",
                                   Sql(Literal{object.name}).text())});
        }
    }
}

// The key that the history goes on by. Unless the call names one, that is the old key for as long as it holds.
std::optional<Strings> key_to_resume_by(const EnableRequest& request, const Instance& instance) {
    if (!request.key_columns && !request.index_name) {
        return key_for(instance, request.source, false);
    }
    Strings key = describe_instance(narrowed(request)).key_names();
    return keys_are_related(key, instance.key_names()) ? std::optional(std::move(key)) : std::nullopt;
}

// The history goes on, with whatever happened meanwhile as one difference.
void resume(EnableRequest request, const catalog::Object& object) {
    catalog::require_owner(object);
    generated::lock_relations_for_ddl(object.id);
    Instance instance = catalog::get_instance(object.id);
    const Strings key = key_to_resume_by(request, instance).value_or(instance.key_names());
    const bool has_new_key = key != instance.key_names();
    if (!has_new_key) {
        require_same_key(request, object, instance);
    }
    if (instance.source != request.source) {
        catalog::remove_relation(object.id, instance.source);
        catalog::add_relation(object.id, catalog::role::source, request.source);
        instance.source = request.source;
    }
    instance.enabled = true;
    catalog::save_instance(instance);
    // Only cdc_alter ends an exclusion.
    check_exclusions(instance, request.excluded_columns);
    for (const String& name : instance.excluded_columns) {
        if (!contains(request.excluded_columns, name)) {
            request.excluded_columns.push_back(name);
        }
    }
    set_exclusions(object.id, request.excluded_columns);
    if (has_new_key) {
        catalog::begin_awaiting(object.id, catalog::Awaited::key);
    }
    follow_columns(object.id);
    if (has_new_key) {
        change_key(object.id, key);
    }
    catalog::end_awaiting(object.id, catalog::Awaited::columns);
    catalog::end_awaiting(object.id, catalog::Awaited::key);
    instance = catalog::get_instance(object.id);
    require_same(request, object, instance);
    method_of(instance).attach(instance);
    follow_table(object.id);
    if (!method_of(instance).can_compare()) {
        return;
    }
    catalog::mark_stale(object.id, "it was not captured for a time");
    if (loads_now(request) && catalog::read_cursor(object.id) &&
        obstacle_to_comparing(instance, Stamp::at_once).empty()) {
        record_difference(instance, 1, Stamp::at_once);
    }
}

// What the source's earlier instance excluded stays out, also under a name that no column has at present.
Instance describe_successor(EnableRequest request, Strings inherited) {
    const auto add = [](Strings& names, const Strings& more) {
        for (const String& name : more) {
            if (!contains(names, name)) {
                names.push_back(name);
            }
        }
    };
    add(inherited, request.standing_exclusions);
    add(request.excluded_columns, narrowed({.source = request.source, .excluded_columns = inherited}).excluded_columns);
    Instance instance = describe_instance(request);
    add(instance.excluded_columns, inherited);
    return instance;
}

// Tables of one name in several schemas, as of tenants, can't all give it to their views.
void choose_stem(catalog::Object& object, Oid source) {
    if (is_stem_taken(object, pg::owner_of(source))) {
        const QualifiedName name = pg::name_of(source);
        const String stem = name.schema + "_" + name.name;
        object.options.set("view_name", stem);
        pg::report(NOTICE, ERRCODE_SUCCESSFUL_COMPLETION,
                   text("the views of {} get the stem \"{}\", because \"{}\" is taken", pg::display_name(source), stem,
                        name.name));
    }
}

catalog::Object create(const EnableRequest& request, const Strings& inherited, FunctionRef<Lsn()> stamp) {
    catalog::Object object = describe_object(request);
    Instance instance = describe_successor(request, inherited);
    if (!request.allow_publication) {
        generated::require_no_publication(pg::display_name(request.source));
    }
    const bool now = loads_now(request);
    object.task = task_to_join(request.task).id;
    object.due = !now;
    if (!request.view_name) {
        choose_stem(object, request.source);
    }
    catalog::insert_object(object);
    instance.id = object.id;
    catalog::add_relation(object.id, catalog::role::source, request.source);
    create_objects(object, instance, pg::owner_of(request.source));
    if (request.role_name) {
        set_reader(object.id, *request.role_name, true);
    }
    method_of(instance).attach(instance);
    follow_row_security(object.id);
    now ? load_now(instance, stamp()) : defer_load(instance);
    catalog::log_admin_call(request.call, object.name);
    return object;
}

void require_source_owner(Oid source) {
    pg::require_owner(pg::owner_of(source), text("table {}", pg::display_name(source)));
}

catalog::Object enable(const EnableRequest& request, FunctionRef<Lsn()> stamp) {
    require_source_owner(request.source);
    catalog::put_in_service();
    if (const std::optional<catalog::Object> model =
            catalog::find_object(catalog::find_user(request.source, catalog::role::table));
        model && model->is_transform()) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 text("cannot capture {}: it is the table of a transform", pg::display_name(request.source)),
                 {.hint = "A transform that is declared with history => true keeps its own history, and can be read "
                          "like a captured table."});
    }
    const std::optional<Instance> earlier =
        catalog::find_instance(catalog::find_user(request.source, catalog::role::source));
    std::optional<catalog::Object> object = existing_object(request);
    // Repeating the call locks nobody out.
    if (!object || !is_capturing(catalog::get_instance(object->id))) {
        check_capturable(request.source, method_for_users(request.capture));
        method_for_users(request.capture).lock_source(request.source);
        object = existing_object(request);
        clear_skip(request.source);
    }
    if (!object) {
        return create(request, earlier ? earlier->excluded_columns : Strings(), stamp);
    }
    if (const Instance instance = catalog::get_instance(object->id); is_capturing(instance)) {
        require_same(request, *object, instance);
    } else {
        resume(request, *object);
        catalog::log_admin_call(request.call, object->name);
    }
    return std::move(*object);
}

} // namespace

catalog::Object enable_table(const EnableRequest& request) {
    return enable(request, [] { return draw_load_stamp(); });
}

catalog::Object enable_table(const EnableRequest& request, Lsn stamp) {
    return enable(request, [stamp] { return stamp; });
}

catalog::Object ensure_captured(Oid source) {
    const ObjectId id = catalog::find_user(source, catalog::role::source);
    return id != 0 ? catalog::get_object(id) : enable_table({.source = source});
}

bool is_about_table(int sqlstate) {
    const int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION || category == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
           category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION || sqlstate == ERRCODE_INVALID_PARAMETER_VALUE;
}

} // namespace cdc::store
