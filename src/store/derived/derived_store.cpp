#include "store/derived/derived_store.hpp"

#include "capture/change_table.hpp"
#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "core/names.hpp"
#include "generated/ddl_locks.hpp"
#include "generated/generate.hpp"
#include "pg/error.hpp"
#include "store/ddl/columns.hpp"
#include "store/lifecycle/disable.hpp"
#include "store/lifecycle/enable.hpp"
#include "store/read/derived_progress.hpp"
#include "store/read/page_hints.hpp"
#include "store/schema/constant_key.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/source.hpp"
#include "store/schema/tables.hpp"
#include "store/schema/task.hpp"
#include "store/views/objects.hpp"
#include "store/views/leftovers.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;
using catalog::StoredColumn;

void check_names(const catalog::Object& transform, const DerivedShape& shape) {
    for (const pg::Column& column : shape.columns) {
        const StringView name = column.name;
        if (name == "valid_from" || name == "valid_to" || name.starts_with("hdr__") || name.starts_with("__$")) {
            pg::fail(ERRCODE_RESERVED_NAME,
                     text("column \"{}\" of {} is named like a column of its history", name, transform.display()),
                     {.hint = "Give it another name with AS."});
        }
    }
}

// Like the name that a captured table has by default. Another role's dropped object may have left its tables under
// that.
String free_name(const QualifiedName& table, const String& internal_schema, Oid owner) {
    catalog::Object placed;
    placed.options.set("internal_schema", internal_schema);
    const catalog::Object task = naming_task(placed);
    const auto is_taken = [&](const String& name) {
        const QualifiedName current = internal_name(task, name, "current");
        return catalog::find_object(name) || (pg::find_relation(current) != InvalidOid &&
                                              Leftovers(task, name, name, owner).find(current) == InvalidOid);
    };
    const String stem = table.schema + "_" + table.name;
    String name = stem;
    for (int number = 2; is_taken(name); ++number) {
        name = text("{}_{}", stem, number);
    }
    return name;
}

catalog::Object describe(const catalog::Object& transform, Oid table) {
    const QualifiedName name = pg::name_of(table);
    const String internal_schema = task_to_join(default_task).options.text("internal_schema");
    catalog::Object object{.name = free_name(name, internal_schema, pg::owner_of(table)),
                           .kind = catalog::kind::table,
                           .options = {},
                           .last_error = {}};
    object.options.set("transform", transform.display());
    object.options.set("schema_name", name.schema);
    object.options.set("table_name", name.name);
    object.options.set("internal_schema", internal_schema);
    object.options.set("view_name", object.name);
    object.options.set("history", true);
    object.options.set("live_views", false);
    object.options.set("supports_net_changes", true);
    object.options.set("retention", EnableRequest().retention);
    object.options.set("row_security", true);
    return object;
}

// A column is stored without its domain, whose checks the transform's table makes.
pg::Column stored_form(const pg::Column& column) {
    return {.name = column.name, .type = column.type.base()};
}

Strings key_names_of(const DerivedShape& shape) {
    Strings names;
    for (const int i : shape.key) {
        names.push_back(shape.columns[i].name);
    }
    return names.empty() ? Strings{constant_key} : names;
}

void set_key(Instance& instance, const DerivedShape& shape) {
    const Strings names = key_names_of(shape);
    for (StoredColumn& column : instance.columns) {
        const auto place = std::ranges::find(names, column.name);
        column.key_position = place == names.end() ? 0 : static_cast<int>(place - names.begin()) + 1;
        column.null_is_value =
            column.key_position > 0 && (shape.key.empty() || !pg::find_column(shape.columns, column.name)->not_null);
    }
}

void alter(Oid table, const char* action, const pg::Column& column) {
    generated::run_as_owner(table,
                            Sql("ALTER TABLE ") + pg::name_of(table) + " " +
                                sql(action, {{"name", Identifier{column.name}}, {"column", column.declaration()}}));
}

void add_constant_key(Instance& instance) {
    if (!contains(instance.all_names(), constant_key)) {
        add_hidden_column(instance, constant_key);
    }
}

void require_no_consumers(const catalog::Object& store) {
    for (const ObjectId id : catalog::dependents_of(store.id)) {
        if (const catalog::Object reader = catalog::get_object(id); reader.kind == catalog::kind::consumer) {
            pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                     text("cannot change the key of {}, because {} reads its changes by that key", store.display(),
                          reader.display()),
                     {.hint = "Remove the consumer with cdc_drop, and start it anew afterwards."});
        }
    }
}

// Versions and changes mean nothing under another key.
void empty_store(const Instance& instance) {
    if (const Oid erasures = erasures_table(instance); erasures != InvalidOid) {
        generated::drop_relations({{erasures, instance.id, erasures_role}}, false);
    }
    for (const Oid table : {instance.change_table, instance.current_table, instance.prior_table}) {
        generated::run_as_owner(table, Sql("DELETE FROM ") + pg::name_of(table));
    }
    drop_key_indexes(instance);
    catalog::execute("DELETE FROM cdc.commits WHERE object_id = $1", {instance.id});
    catalog::delete_cursor(instance.id);
}

// Brings the tables in line with the key that the instance has been given.
void follow_key(const Instance& instance, const Instance& before) {
    for (const StoredColumn& column : instance.columns) {
        const bool is_old = column.ordinal <= std::ssize(before.columns);
        const auto refuses_null = [](const StoredColumn& each) { return each.key_position > 0 && !each.null_is_value; };
        if (refuses_null(column) != (is_old && refuses_null(before.columns[column.ordinal - 1]))) {
            for (const Oid table : {instance.current_table, instance.prior_table}) {
                alter(table, refuses_null(column) ? "ALTER {name} SET NOT NULL" : "ALTER {name} DROP NOT NULL",
                      column.column());
            }
        }
        const std::optional<String> old_value = capture::old_value_column(column);
        if (old_value && get_attnum(instance.change_table, old_value->c_str()) == InvalidAttrNumber) {
            alter(instance.change_table, "ADD {column}", {.name = *old_value, .type = column.type});
        }
    }
}

void follow_columns(Instance& instance, const DerivedShape& shape) {
    for (const String& name : instance.live_names()) {
        if (pg::find_column(shape.columns, name) == nullptr) {
            drop_column(instance, instance.find_column(name)->ordinal - 1, KeyColumns::may_go);
        }
    }
    for (const pg::Column& each : shape.columns) {
        const pg::Column column = stored_form(each);
        if (const StoredColumn* stored = instance.find_column(column.name); stored == nullptr) {
            add_column(instance, column, std::nullopt);
        } else if (stored->type != column.type) {
            retype_column(instance, stored->ordinal - 1, column.type);
        }
    }
}

bool has_shape(const Instance& instance, const DerivedShape& shape) {
    const auto is_stored = [&](const pg::Column& column) {
        const StoredColumn* stored = instance.find_column(column.name);
        return stored != nullptr && stored->type == stored_form(column).type &&
               (stored->key_position == 0 || stored->null_is_value || column.not_null);
    };
    return instance.key_names() == key_names_of(shape) && instance.live_names().size() == shape.columns.size() &&
           std::ranges::all_of(shape.columns, is_stored);
}

} // namespace

ObjectId create_derived_store(const catalog::Object& transform, Oid table, const DerivedShape& shape) {
    check_names(transform, shape);
    catalog::Object object = describe(transform, table);
    catalog::insert_object(object);
    Instance instance{.id = object.id,
                      .capture = catalog::transform_capture,
                      .captures_new_columns = false,
                      .excluded_columns = {},
                      .columns = {},
                      .source = table};
    for (const pg::Column& column : shape.columns) {
        instance.columns.push_back(new_stored_column(instance, stored_form(column)));
    }
    if (shape.key.empty()) {
        instance.columns.push_back(new_hidden_column(instance, constant_key));
    }
    check_row_width(instance);
    set_key(instance, shape);
    catalog::add_relation(object.id, catalog::role::source, table);
    catalog::set_dependencies(object.id, {transform.id});
    create_objects(object, instance, pg::owner_of(table));
    index_current_table(instance);
    index_null_keys(instance);
    CacheInvalidateRelcacheByRelid(table); // it has a past now
    return object.id;
}

bool reshape_derived_store(ObjectId store, Oid table, const DerivedShape& shape) {
    const catalog::Object object = catalog::get_object(store);
    check_names(object, shape);
    catalog::lock_object(store);
    if (const Instance unchanged = catalog::get_instance(store);
        unchanged.source == table && has_shape(unchanged, shape) && has_as_of_columns(unchanged)) {
        return false;
    }
    generated::lock_relations_for_ddl(store);
    const Instance before = catalog::get_instance(store);
    Instance instance = before;
    if (instance.source != table) {
        catalog::remove_relation(store, instance.source);
        catalog::add_relation(store, catalog::role::source, table);
        instance.source = table;
    }
    const bool has_new_key = before.key_names() != key_names_of(shape);
    stub_views(object, instance);
    if (has_new_key) {
        require_no_consumers(object);
        empty_store(instance);
        instance.start_lsn = no_lsn;
    }
    follow_columns(instance, shape);
    if (shape.key.empty()) {
        add_constant_key(instance);
    }
    set_key(instance, shape);
    for (const int i : has_new_key ? Vector<int>() : before.key_indexes()) {
        instance.columns[i].null_is_value |= before.columns[i].null_is_value; // the past may have such keys
    }
    follow_key(instance, before);
    if (has_new_key) {
        index_current_table(instance);
        index_prior_table(instance);
    }
    index_null_keys(instance);
    catalog::save_instance(instance);
    renew_as_of_type(object, instance);
    refresh_views(object, instance);
    return has_new_key;
}

void restore_derived_views(ObjectId store) {
    catalog::Object object = catalog::get_object(store);
    const Instance instance = catalog::get_instance(store);
    const QualifiedName name = pg::name_of(instance.source);
    object.options.set("schema_name", name.schema);
    object.options.set("table_name", name.name);
    restore_views(object, instance);
}

void drop_derived_store(ObjectId store, bool drop_data, bool cascade) {
    catalog::lock_object(store);
    remove_object(catalog::get_object(store), drop_data, cascade);
}

void set_derived_history(ObjectId store, TimestampTz history_from, Lsn through,
                         std::optional<TimestampTz> next_instant) {
    catalog::lock_object(store);
    const Instance instance = catalog::get_instance(store);
    catalog::Cursor cursor = catalog::read_cursor(store).value_or(
        catalog::Cursor{.min_lsn = through + 1, .file_stamp = file_stamp(instance.change_table)});
    cursor.lsn = std::max(cursor.lsn, through);
    cursor.applied_at = GetCurrentTimestamp();
    cursor.history_from = history_from;
    cursor.unversioned_lsn = last_lsn;
    cursor.compared_lsn = cursor.lsn; // the versions up to here may no longer be those that the changes made
    set_next_instant(cursor, next_instant);
    catalog::write_cursor(store, cursor);

    // Models take a history that begins after this LSN for one that has partly expired.
    const Lsn start = std::clamp(history_from, no_lsn + 1, std::max(through, no_lsn + 1));
    if (instance.start_lsn == no_lsn || start < instance.start_lsn) {
        catalog::set_start_lsn(store, start);
    }
}

} // namespace cdc::store
