#include "store/ddl/follow.hpp"

#include "generated/ddl_locks.hpp"
#include "generated/generate.hpp"
#include "store/views/objects.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/source.hpp"
#include "store/views/row_security.hpp"
#include "catalog/writer.hpp"
#include "store/schema/method.hpp"
#include "catalog/awaited.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

constexpr const char* key_hint =
    "Its history is kept by that key, so add the constraint again, or another primary key, before the transaction "
    "ends. cdc_disable_table ends the capture and keeps the history so far.";

// What the rows that were there before a column was added show in it.
struct InitialValue {
    std::optional<String> text;
    bool is_known = true;
};

// For a column that was added with a rewrite, which leaves no note of the value that older rows got.
std::optional<String> constant_default(Relation table, const pg::Column& column) {
    const pg::RunAs owner(table->rd_rel->relowner);
    Node* value =
        column.is_generated ? nullptr : build_column_default(table, get_attnum(table->rd_id, column.name.c_str()));
    if (value != nullptr && IsA(value, CoerceToDomain)) {
        value = reinterpret_cast<Node*>(reinterpret_cast<CoerceToDomain*>(value)->arg);
    }
    const auto* constant = reinterpret_cast<Const*>(eval_const_expressions(nullptr, value));
    if (constant == nullptr || !IsA(constant, Const) || constant->constisnull) {
        return std::nullopt;
    }
    return pg::to_text(constant->consttype, constant->constvalue);
}

InitialValue initial_value(const Instance& instance, const pg::Column& column) {
    const pg::LocalSettings settings;
    settings.pin_formats();
    settings.set("search_path", "pg_catalog, pg_temp"); // so that a regclass and its like print with their schema
    InitialValue initial{.text = {}, .is_known = method_of(instance).sees_writes()};
    for (const Oid leaf : pg::leaves_of(instance.source, AccessShareLock)) {
        const pg::OpenRelation table(leaf, NoLock);
        bool is_null = true;
        const Datum value = getmissingattr(table->rd_att, get_attnum(leaf, column.name.c_str()), &is_null);
        if (!is_null) {
            initial.text = pg::to_text(column.type.type, value);
        } else if (column.has_default || column.is_identity || column.is_generated ||
                   get_typdefault(column.type.type) != nullptr) {
            initial.is_known = false;
            initial.text = method_of(instance).sees_writes() ? constant_default(table, column) : std::nullopt;
        }
    }
    return initial;
}

struct ColumnChanges {
    ColumnChanges(const Instance& instance, const Vector<pg::Column>& actual) {
        for (const catalog::StoredColumn& stored : instance.columns) {
            const pg::Column* column = pg::find_column(actual, stored.name);
            if (!stored.dropped && (column == nullptr || contains(instance.excluded_columns, stored.name))) {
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

void require_not_key(const Instance& instance, const catalog::StoredColumn& column) {
    if (column.key_position > 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("key column \"{}\" of {} cannot be excluded", column.name, pg::display_name(instance.source)),
                 {.hint = "Versions are matched by the key. Take the column out of the excluded_columns."});
    }
}

// An exclusion stays with the old name, and goes along to the new one.
void follow_renamed_exclusion(Instance instance, const String& old_name, const String& new_name) {
    if (contains(instance.excluded_columns, old_name) && !contains(instance.excluded_columns, new_name)) {
        generated::lock_relations_for_ddl(instance.id);
        instance.excluded_columns.push_back(new_name);
        catalog::save_instance(instance);
    }
}

void follow_owner(const Instance& instance) {
    const Oid owner = pg::owner_of(instance.source);
    if (owner == instance.owner()) {
        return;
    }
    generated::lock_relations_for_ddl(instance.id);
    for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
        if (!use.is_generated()) {
            continue;
        }
        if (const Oid function = generated::function_returning(use.relation); function != InvalidOid) {
            generated::set_function_owner(function, owner);
        }
        generated::set_owner(use.relation, owner);
    }
}

} // namespace

void change_columns(ObjectId id, Views views, FunctionRef<void(Instance&)> change) {
    generated::lock_relations_for_ddl(id);
    const catalog::Object object = catalog::get_object(id);
    Instance instance = catalog::get_instance(id);
    if (views == Views::stub) {
        stub_views(object, instance);
    }
    change(instance);
    catalog::save_instance(instance);
    refresh_views(object, catalog::get_instance(id));
}

bool is_followed(const Instance& instance) {
    return instance.enabled && pg::relation_exists(instance.source) && method_of(instance).follows_ddl(instance);
}

std::optional<Instance> followed_instance(ObjectId id) {
    std::optional<Instance> instance = catalog::find_instance(id);
    return instance && is_followed(*instance) ? std::move(instance) : std::nullopt;
}

bool follow_columns(ObjectId id) {
    const Instance before = catalog::get_instance(id);
    const ColumnChanges changes(before, pg::columns_of(before.source));
    const bool only_additions = changes.dropped.empty() && changes.retyped.empty();
    if (only_additions && changes.added.empty()) {
        return false;
    }
    change_columns(id, only_additions ? Views::keep : Views::stub, [&](Instance& instance) {
        for (const int index : changes.dropped) {
            drop_column(instance, index,
                        catalog::awaits(id, catalog::Awaited::key) ? KeyColumns::may_go : KeyColumns::stay);
        }
        for (const auto& [index, type] : changes.retyped) {
            retype_column(instance, index, type);
        }
        for (const pg::Column& column : changes.added) {
            const InitialValue initial = initial_value(instance, column);
            add_column(instance, column, initial.text);
            if (!initial.is_known && method_of(instance).can_compare()) {
                begin_gap(instance, instance.columns.back().ordinal);
                catalog::mark_stale(id, text("column \"{}\" was added with values of its own", column.name));
            }
        }
    });
    return true;
}

bool follow_dropped_column(ObjectId id, const String& name, KeyColumns key_columns) {
    const Instance before = catalog::get_instance(id);
    const catalog::StoredColumn* column = before.find_column(name);
    if (column == nullptr) {
        return false;
    }
    change_columns(id, Views::stub,
                   [&](Instance& instance) { drop_column(instance, column->ordinal - 1, key_columns); });
    return true;
}

bool follow_renamed_column(ObjectId id, const String& old_name, const String& new_name) {
    const Instance before = catalog::get_instance(id);
    const catalog::StoredColumn* column = before.find_column(old_name);
    if (column == nullptr) {
        follow_renamed_exclusion(before, old_name, new_name);
        return false;
    }
    if (contains(before.excluded_columns, new_name)) {
        require_not_key(before, *column);
        follow_dropped_column(id, old_name);
        return false;
    }
    change_columns(id, Views::keep,
                   [&](Instance& instance) { rename_column(instance, column->ordinal - 1, new_name); });
    return true;
}

bool set_exclusions(ObjectId id, const Strings& names) {
    const Instance before = catalog::get_instance(id);
    if (names == before.excluded_columns) {
        return false;
    }
    const Vector<pg::Column> actual =
        pg::relation_exists(before.source) ? pg::columns_of(before.source) : Vector<pg::Column>();
    change_columns(id, Views::stub, [&](Instance& instance) {
        instance.excluded_columns = names;
        for (const String& name : names) {
            if (const catalog::StoredColumn* column = instance.find_column(name)) {
                require_not_key(instance, *column);
                drop_column(instance, column->ordinal - 1);
            }
        }
        // What a column held while it was excluded is unknown, so it is NULL until a comparison brings its values.
        for (const pg::Column& column : actual) {
            if (contains(before.excluded_columns, column.name) && !contains(names, column.name) &&
                instance.captures_new_columns) {
                add_column(instance, column, std::nullopt);
                begin_gap(instance, instance.columns.back().ordinal);
                if (instance.enabled && method_of(instance).can_compare()) {
                    catalog::mark_stale(id, text("column \"{}\" is no longer excluded", column.name));
                }
            }
        }
    });
    return true;
}

void follow_table(ObjectId id) {
    const Instance instance = catalog::get_instance(id);
    const CaptureMethod& method = method_of(instance);
    check_capturable(instance.source, method);
    method.follow_key(instance);
    method.follow_table(instance, instance.source);
    follow_owner(instance);
    follow_row_security(id);
}

void follow_partition(ObjectId id, Oid partition) {
    const Instance instance = catalog::get_instance(id);
    method_of(instance).check_source(instance.source, partition);
    method_of(instance).follow_table(instance, partition);
}

void require_key(const Instance& instance, Oid without_index) {
    method_of(instance).check_key(instance.source, instance.key_names(), key_hint, without_index);
}

void follow_key(ObjectId id) {
    const Instance instance = catalog::get_instance(id);
    method_of(instance).follow_key(instance);
}

bool columns_match(const Instance& instance) {
    const ColumnChanges changes(instance, pg::columns_of(instance.source));
    return changes.dropped.empty() && changes.retyped.empty() && changes.added.empty();
}

bool has_retyped_columns(const Instance& instance) {
    return !ColumnChanges(instance, pg::columns_of(instance.source)).retyped.empty();
}

} // namespace cdc::store
