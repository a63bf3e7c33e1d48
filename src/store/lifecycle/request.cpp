#include "store/schema/split_updates.hpp"
#include "store/lifecycle/request.hpp"

#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "store/schema/source.hpp"
#include "store/schema/task.hpp"
#include "store/schema/method.hpp"
#include "store/schema/marks.hpp"

extern "C" {
#include "commands/tablespace.h"
}

namespace cdc::store {
namespace {

void check_list(Oid source, const Vector<pg::Column>& columns, const char* argument, const Strings& names) {
    Set<StringView> seen;
    for (const String& name : names) {
        if (pg::find_column(columns, name) == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN,
                     text("{} names column \"{}\", which {} does not have", argument, name, pg::display_name(source)),
                     {.hint = "Names fold to lower case, as in SQL, unless they are in double quotes."});
        }
        if (!seen.insert(name.view()).second) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("{} names column \"{}\" twice", argument, name));
        }
    }
}

Strings key_of(const EnableRequest& request) {
    if (request.key_columns && request.index_name) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "key_columns and index_name cannot both be given");
    }
    if (request.key_columns && (request.key_columns->empty() || request.key_columns->size() >= INDEX_MAX_KEYS)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("key_columns must name 1 to {} columns", INDEX_MAX_KEYS - 1));
    }
    if (request.index_name) {
        return key_of_index(request.source, *request.index_name);
    }
    if (request.key_columns) {
        return *request.key_columns;
    }
    return method_for_users(request.capture).default_key(request.source);
}

void assign_roles(catalog::Instance& instance, const Strings& key, const Strings& ignored) {
    for (const String& name : key) {
        if (instance.find_column(name) == nullptr || contains(ignored, name)) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("key column \"{}\" cannot be left out or ignored", name),
                     {.hint = "Versions are matched by the key."});
        }
    }
    for (catalog::StoredColumn& column : instance.columns) {
        column.ignored = contains(ignored, column.name);
        if (const auto found = std::find(key.begin(), key.end(), column.name); found != key.end()) {
            pg::require_orderable(column.type.type);
            column.key_position = static_cast<int>(found - key.begin()) + 1;
        }
    }
}

catalog::Options with_columns(catalog::Options options, const catalog::Instance& instance) {
    const auto sorted = [](Strings names) {
        std::sort(names.begin(), names.end());
        return names;
    };
    Strings ignored;
    for (const catalog::StoredColumn& column : instance.columns) {
        if (column.ignored && !column.dropped) {
            ignored.push_back(column.name);
        }
    }
    if (!options.flag("history")) {
        options.set("history_retention", std::optional<Interval>()); // version 0.1.0 stored it without using it
    }
    options.set("capture", instance.capture);
    options.set(on_partition_drop, options.has(on_partition_drop) ? "forget" : "delete");
    options.set("key_columns", instance.key_names());
    options.set("captured_columns",
                instance.captures_new_columns ? std::nullopt : std::optional(sorted(instance.live_names())));
    options.set("excluded_columns", sorted(instance.excluded_columns));
    options.set("ignore_changes_to", sorted(ignored));
    return options;
}

} // namespace

void refuse_history_retention() {
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "history_retention needs history => true",
             {.hint = "A table without history keeps no old versions. retention says how long it keeps its changes."});
}

void check_options(const EnableRequest& request) {
    if (!contains(std::array{"auto", "now", "background"}, request.initial_load)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("\"{}\" is not a value of initial_load", request.initial_load),
                 {.hint = "Use 'auto', 'now' or 'background'."});
    }
    partition_drop_option(request.on_partition_drop, request.capture);
    if (request.history_retention && !request.history) {
        refuse_history_retention();
    }
    if (request.capture_instance == String() || request.view_name == String()) {
        pg::fail(ERRCODE_INVALID_NAME, "capture_instance and view_name must not be empty");
    }
    if (request.role_name) {
        get_role_oid_or_public(request.role_name->c_str());
    }
    if (request.tablespace) {
        const Oid tablespace = get_tablespace_oid(request.tablespace->c_str(), false);
        if (tablespace != MyDatabaseTableSpace && !pg::compat::may_create_in_tablespace(tablespace, GetUserId())) {
            aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLESPACE, request.tablespace->c_str());
        }
    }
    for (const auto& [name, retention] :
         {std::pair{"retention", request.retention}, {"history_retention", request.history_retention}}) {
        if (retention) {
            require_positive(name, *retention, true);
        }
    }
}

catalog::Instance describe_instance(const EnableRequest& request) {
    check_capturable(request.source, method_for_users(request.capture));
    const Vector<pg::Column> columns = pg::columns_of(request.source);
    const Strings key = key_of(request);
    check_list(request.source, columns, "key_columns", key);
    check_list(request.source, columns, "captured_columns", request.captured_columns.value_or(Strings()));
    check_list(request.source, columns, "excluded_columns", request.excluded_columns);
    check_list(request.source, columns, "ignore_changes_to", request.ignore_changes_to);

    catalog::Instance instance{.capture = request.capture,
                               .captures_new_columns = !request.captured_columns,
                               .excluded_columns = request.excluded_columns,
                               .columns = {},
                               .source = request.source};
    for (const pg::Column& column : columns) {
        if ((!request.captured_columns || contains(*request.captured_columns, column.name)) &&
            !contains(request.excluded_columns, column.name)) {
            instance.columns.push_back(new_stored_column(instance, column));
        }
    }
    assign_roles(instance, key, request.ignore_changes_to);
    check_row_width(instance);
    instance.deferrable_key = method_of(instance).check_key(
        request.source, key, "Add the constraint, or use capture => 'compare'.", InvalidOid);
    return instance;
}

catalog::Object describe_object(const EnableRequest& request) {
    check_options(request);
    const QualifiedName source = pg::name_of(request.source);
    catalog::Object object{.name = request.capture_instance.value_or(source.schema + "_" + source.name),
                           .kind = catalog::kind::table,
                           .options = {},
                           .last_error = {}};
    object.options.set("role_name", request.role_name);
    object.options.set("index_name", request.index_name);
    object.options.set("tablespace", request.tablespace);
    object.options.set("view_name", request.view_name.value_or(source.name));
    object.options.set("history", request.history);
    object.options.set("live_views", request.live_views);
    object.options.set("supports_net_changes", request.supports_net_changes);
    object.options.set("retention", request.retention);
    object.options.set("history_retention", request.history_retention);
    object.options.set("row_security", request.row_security);
    object.options.set(on_partition_drop, partition_drop_option(request.on_partition_drop, request.capture));
    return object;
}

void check_exclusions(const catalog::Instance& instance, const Strings& names) {
    if (!pg::relation_exists(instance.source)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "the source of this capture instance has been dropped",
                 {.hint = "Give excluded_columns when you enable the next table of its name."});
    }
    Strings added = names;
    added.erase(std::remove_if(added.begin(), added.end(),
                               [&](const String& name) { return contains(instance.excluded_columns, name); }),
                added.end());
    check_list(instance.source, pg::columns_of(instance.source), "excluded_columns", added);
}

// Names that weren't given stand, since the table may have been renamed. So do exclusions whose columns are gone.
void require_same(EnableRequest request, const catalog::Object& object, catalog::Instance instance) {
    check_exclusions(instance, request.excluded_columns);
    request.excluded_columns = narrowed(request).excluded_columns;
    instance.excluded_columns =
        narrowed({.source = request.source, .excluded_columns = instance.excluded_columns}).excluded_columns;
    catalog::Options existing = with_columns(object.options, instance);
    existing.set("capture_instance", object.name);
    existing.set("task", catalog::get_object(object.task).name);
    catalog::Options repeated = with_columns(describe_object(request).options, describe_instance(request));
    repeated.set("capture_instance", request.capture_instance.value_or(object.name));
    repeated.set("view_name", request.view_name.value_or(object.options.text("view_name")));
    repeated.set("task", request.task);
    existing.set("history_indexes", std::optional<Strings>()); // no argument: see model/input/history_index.cpp
    if (existing.has(has_split_updates)) {
        repeated.set(has_split_updates, true);
    }
    existing.require_same(repeated, object.display(),
                          "cdc_alter changes retention, history_retention, role_name, row_security, "
                          "excluded_columns and on_partition_drop. For anything else, call "
                          "cdc_disable_table, which keeps the history so far, and enable the table again under another "
                          "capture_instance and view_name.");
}

catalog::Options arguments_of(const EnableRequest& request) {
    catalog::Options arguments;
    arguments.set("key_columns", request.key_columns);
    arguments.set("captured_columns", request.captured_columns);
    arguments.set("excluded_columns", request.excluded_columns);
    arguments.set("ignore_changes_to", request.ignore_changes_to);
    arguments.set("role_name", request.role_name);
    arguments.set("tablespace", request.tablespace);
    arguments.set("task", request.task);
    arguments.set("history", request.history);
    arguments.set("live_views", request.live_views);
    arguments.set("supports_net_changes", request.supports_net_changes);
    arguments.set("retention", request.retention);
    arguments.set("history_retention", request.history_retention);
    arguments.set("capture", request.capture);
    arguments.set("initial_load", request.initial_load);
    arguments.set("row_security", request.row_security);
    arguments.set("allow_publication", request.allow_publication);
    arguments.set("on_partition_drop", request.on_partition_drop);
    return arguments;
}

EnableRequest request_with(const catalog::Options& arguments) {
    const auto list = [&](const char* name) {
        return arguments.has(name) ? std::optional(arguments.list(name)) : std::nullopt;
    };
    const auto word = [&](const char* name) {
        return arguments.has(name) ? std::optional(arguments.text(name)) : std::nullopt;
    };
    return {.key_columns = list("key_columns"),
            .captured_columns = list("captured_columns"),
            .excluded_columns = arguments.list("excluded_columns"),
            .ignore_changes_to = arguments.list("ignore_changes_to"),
            .role_name = word("role_name"),
            .tablespace = word("tablespace"),
            .task = arguments.text("task"),
            .history = arguments.flag("history"),
            .live_views = arguments.flag("live_views"),
            .supports_net_changes = arguments.flag("supports_net_changes"),
            .retention = arguments.interval("retention"),
            .history_retention = arguments.interval("history_retention"),
            .capture = arguments.text("capture"),
            .initial_load = arguments.text("initial_load"),
            .row_security = arguments.flag("row_security"),
            .allow_publication = arguments.flag("allow_publication"),
            .on_partition_drop = arguments.text("on_partition_drop")};
}

EnableRequest request_to_resume(ObjectId id) {
    const catalog::Object object = catalog::get_object(id);
    const catalog::Instance instance = catalog::get_instance(id);
    EnableRequest request = request_with(with_columns(object.options, instance));
    request.source = instance.source;
    request.capture_instance = object.name;
    request.task = catalog::get_object(object.task).name;
    request.initial_load = "auto";
    if (method_of(instance).sees_writes() && !find_key_guard(instance.source, instance.key_names()).defect.empty()) {
        request.key_columns.reset();
    } else if (const String index = object.options.text("index_name");
               !index.empty() && pg::attempt([&] { key_of_index(instance.source, index); }) == nullptr) {
        request.key_columns.reset();
        request.index_name = index;
    }
    return request;
}

EnableRequest narrowed(EnableRequest request) {
    const Vector<pg::Column> columns = pg::columns_of(request.source);
    const auto is_absent = [&](const String& name) { return pg::find_column(columns, name) == nullptr; };
    const auto narrow = [&](Strings& names) {
        names.erase(std::remove_if(names.begin(), names.end(), is_absent), names.end());
    };
    narrow(request.excluded_columns);
    narrow(request.ignore_changes_to);
    if (request.captured_columns) {
        narrow(*request.captured_columns);
    }
    if (request.key_columns && std::any_of(request.key_columns->begin(), request.key_columns->end(), is_absent)) {
        request.key_columns.reset();
    }
    return request;
}

} // namespace cdc::store
