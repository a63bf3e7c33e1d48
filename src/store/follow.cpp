#include "store/follow.hpp"

#include "capture/transaction.hpp"
#include "store/columns.hpp"
#include "store/ddl_locks.hpp"
#include "store/generate.hpp"
#include "store/objects.hpp"
#include "store/source.hpp"
#include "store/triggers.hpp"
#include "store/row_security.hpp"
#include "catalog/writer.hpp"

extern "C" {
#include "tcop/tcopprot.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

constexpr const char* key_hint =
    "Its history is kept by that key. Call cdc_disable_table first, or replace the constraint within one ALTER TABLE.";

// What the rows that were there before a column was added show in it.
struct InitialValue {
    std::optional<String> text;
    bool is_known = true;
};

InitialValue initial_value(const Instance& instance, const pg::Column& column) {
    const pg::LocalSettings settings;
    settings.pin_formats();
    settings.set("search_path", "pg_catalog, pg_temp"); // so that a regclass and its like print with their schema
    InitialValue initial{.text = {}, .is_known = instance.capture == catalog::Capture::trigger};
    for (const Oid leaf : pg::leaves_of(instance.source, AccessShareLock)) {
        const pg::OpenRelation table(leaf, NoLock);
        bool is_null = true;
        const Datum value = getmissingattr(table->rd_att, get_attnum(leaf, column.name.c_str()), &is_null);
        if (!is_null) {
            initial.text = pg::to_text(column.type.type, value);
        } else if (column.has_default || column.is_identity || column.is_generated ||
                   get_typtype(column.type.type) == TYPTYPE_DOMAIN) {
            initial.is_known = false;
        }
    }
    return initial;
}

struct ColumnChanges {
    ColumnChanges(const Instance& instance, const Vector<pg::Column>& actual) {
        for (const catalog::StoredColumn& stored : instance.columns) {
            const pg::Column* column = pg::find_column(actual, stored.name);
            if (!stored.dropped && column == nullptr) {
                dropped.push_back(stored.ordinal - 1);
            } else if (!stored.dropped && column->type != stored.type &&
                       stored_type(instance.source, *column) != stored.type) {
                retyped.emplace_back(stored.ordinal - 1, stored_type(instance.source, *column));
            }
        }
        for (const pg::Column& column : actual) {
            if (instance.captures_new_columns && instance.find_column(column.name) == nullptr &&
                !contains(instance.excluded_columns, column.name)) {
                added.push_back(column);
            }
        }
    }

    Vector<int> dropped;
    Vector<std::pair<int, pg::ColumnType>> retyped;
    Vector<pg::Column> added;
};

void change_exclusion(Instance instance, const String& old_name, const std::optional<String>& new_name) {
    const auto excluded = std::find(instance.excluded_columns.begin(), instance.excluded_columns.end(), old_name);
    if (excluded == instance.excluded_columns.end()) {
        return;
    }
    lock_relations_for_ddl(instance.id);
    instance.excluded_columns.erase(excluded);
    if (new_name) {
        instance.excluded_columns.push_back(*new_name);
    }
    catalog::save_instance(instance);
}

void follow_owner(const Instance& instance) {
    const Oid owner = pg::owner_of(instance.source);
    if (owner == instance.owner()) {
        return;
    }
    lock_relations_for_ddl(instance.id);
    for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
        if (!use.is_generated()) {
            continue;
        }
        if (const Oid function = function_returning(use.relation); function != InvalidOid) {
            set_function_owner(function, owner);
        }
        set_owner(use.relation, owner);
    }
}

void follow_triggers(Instance& instance) {
    if (const bool deferrable = check_key(instance.source, instance.key_names(), key_hint);
        deferrable && !instance.deferrable_key) {
        lock_relations_for_ddl(instance.id);
        instance.deferrable_key = true;
        catalog::save_instance(instance);
    }
    if (install_triggers(instance, false)) {
        catalog::mark_stale(instance.id, "a partition with rows was attached or detached");
    }
    if (!triggers_fire(instance)) {
        catalog::mark_stale(instance.id, "a capture trigger was disabled");
    }
}

void stamp_ddl(ObjectId id, Lsn lsn, int64 /*argument*/) {
    catalog::execute("UPDATE cdc.ddl_log SET (ddl_lsn, ddl_time) = ($2, $3) WHERE object_id = $1 AND ddl_lsn IS NULL",
                     {id, lsn, pg::Timestamp{lsn}});
}

} // namespace

void change_columns(ObjectId id, Views views, FunctionRef<void(Instance&)> change) {
    lock_relations_for_ddl(id);
    const catalog::Object object = catalog::get_object(id);
    Instance instance = catalog::get_instance(id);
    if (views == Views::hollow) {
        hollow_views(object, instance);
    }
    change(instance);
    catalog::save_instance(instance);
    refresh_views(object, catalog::get_instance(id));
}

bool is_followed(const Instance& instance) {
    return instance.enabled && pg::relation_exists(instance.source) &&
           (instance.capture != catalog::Capture::trigger || has_row_trigger(instance.source));
}

bool follow_columns(ObjectId id) {
    const Instance before = catalog::get_instance(id);
    const ColumnChanges changes(before, pg::columns_of(before.source));
    const bool only_additions = changes.dropped.empty() && changes.retyped.empty();
    if (only_additions && changes.added.empty()) {
        return false;
    }
    change_columns(id, only_additions ? Views::keep : Views::hollow, [&](Instance& instance) {
        for (const int index : changes.dropped) {
            drop_column(instance, index);
        }
        for (const auto& [index, type] : changes.retyped) {
            retype_column(instance, index, type);
        }
        for (const pg::Column& column : changes.added) {
            const InitialValue initial = initial_value(instance, column);
            add_column(instance, column, initial.text);
            if (!initial.is_known && instance.capture != catalog::Capture::remote) {
                catalog::mark_stale(id, text("column \"{}\" was added with values of its own", column.name));
            }
        }
    });
    return true;
}

bool follow_dropped_column(ObjectId id, const String& name) {
    const Instance before = catalog::get_instance(id);
    const catalog::StoredColumn* column = before.find_column(name);
    if (column == nullptr) {
        change_exclusion(before, name, std::nullopt);
        return false;
    }
    change_columns(id, Views::hollow, [&](Instance& instance) { drop_column(instance, column->ordinal - 1); });
    return true;
}

bool follow_renamed_column(ObjectId id, const String& old_name, const String& new_name) {
    const Instance before = catalog::get_instance(id);
    const catalog::StoredColumn* column = before.find_column(old_name);
    if (column == nullptr) {
        change_exclusion(before, old_name, new_name);
        return false;
    }
    change_columns(id, Views::keep,
                   [&](Instance& instance) { rename_column(instance, column->ordinal - 1, new_name); });
    return true;
}

void release_column_type(ObjectId id, int ordinal) {
    change_columns(id, Views::hollow, [&](Instance& instance) { release_type(instance, ordinal - 1); });
}

void follow_table(ObjectId id) {
    Instance instance = catalog::get_instance(id);
    check_capturable(instance.source, instance.capture);
    if (instance.capture == catalog::Capture::trigger) {
        follow_triggers(instance);
    }
    follow_owner(instance);
    follow_row_security(id);
}

void check_index_drop(const Instance& instance, Oid index) {
    if (instance.capture == catalog::Capture::trigger) {
        check_key(instance.source, instance.key_names(), key_hint, index);
    }
}

void log_ddl(ObjectId id) {
    catalog::insert("ddl_log", {id, pg::Timestamp{GetCurrentTimestamp()}, std::optional<int64>(),
                                debug_query_string == nullptr ? "" : debug_query_string});
    capture::at_commit(id, stamp_ddl);
}

} // namespace cdc::store
