#include "store/ddl/takeover.hpp"

#include "capture/transaction.hpp"
#include "catalog/awaited.hpp"
#include "catalog/relations.hpp"
#include "generated/ddl_locks.hpp"
#include "pg/error.hpp"
#include "store/ddl/follow.hpp"
#include "store/ddl/key_change.hpp"
#include "store/ddl/retype.hpp"
#include "store/load/load.hpp"
#include "store/read/change_scan.hpp"
#include "store/schema/source.hpp"
#include "store/views/policies.hpp"
#include "store/views/row_security.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace cdc::store {
namespace {

using catalog::Awaited;

// A store of this size is converted in a fraction of a second.
constexpr int64 largest_quick_store = int64{4} * 1024 * 1024;

void replace_source(ObjectId id, Oid table) {
    catalog::Instance instance = catalog::get_instance(id);
    if (instance.enabled) {
        method_of(instance).detach(instance);
    }
    catalog::remove_relation(id, instance.source);
    method_of(instance).lock_source(table);
    check_capturable(table, method_of(instance));
    catalog::add_relation(id, catalog::role::source, table);
    if (!instance.enabled) {
        generated::lock_object_for_ddl(id);
        instance = catalog::get_instance(id);
        instance.enabled = true;
        catalog::save_instance(instance);
        catalog::note_new_state(id);
    }
    for (const Oid relation : {instance.change_table, instance.current_table, instance.pending_table}) {
        CacheInvalidateRelcacheByRelid(relation);
    }
    catalog::mark_stale(id, replaced_source);
    CommandCounterIncrement();
}

// No row of the table is recorded before the views obey its row security.
void attach_to_source(const catalog::Instance& instance) {
    const ErrorData* error = pg::attempt([&] {
        follow_row_security(instance.id);
        method_of(instance).follow_key(instance);
        method_of(instance).attach(instance);
    });
    if (error != nullptr && method_of(instance).sees_writes()) {
        pg::report(WARNING, error->sqlerrcode,
                   text("{} has no capture triggers yet: {}", pg::display_name(instance.source), error->message),
                   {.hint = "Repeat its cdc_enable_table call, which makes them and records the difference."});
    }
}

bool is_quick_to_reshape(const catalog::Instance& instance) {
    if (!catalog::awaits(instance.id, Awaited::key) && !has_retyped_columns(instance)) {
        return true;
    }
    int64 bytes = 0;
    for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
        bytes += use.is_generated() ? stored_bytes(use.relation).value_or(0) : 0;
    }
    return bytes <= largest_quick_store;
}

// Whether a key column has become another kind of value, as from an integer to a UUID. Text may spell anything.
bool has_other_kind_of_key(const catalog::Instance& instance) {
    return std::ranges::any_of(instance.key_indexes(), [&](int index) {
        const catalog::StoredColumn& column = instance.columns[index];
        const Oid type = get_atttype(instance.source, get_attnum(instance.source, column.name.c_str()));
        if (type == InvalidOid) {
            return false;
        }
        const TYPCATEGORY before = TypeCategory(column.type.type);
        const TYPCATEGORY after = TypeCategory(type);
        return before != after && before != TYPCATEGORY_STRING && after != TYPCATEGORY_STRING;
    });
}

[[noreturn]] void refuse_successor(const String& reason) {
    pg::fail(ERRCODE_INVALID_TABLE_DEFINITION, reason,
             {.hint = "Enable it under another capture_instance and view_name."});
}

// The caller holds the source, so the store's readers get no more time than a worker needs to give way.
// A history that can't take the table's key would stay stale for ever, so that refuses the move.
void reshape_if_quick(const catalog::Instance& instance) {
    const ErrorData* error = pg::attempt([&] {
        const pg::LocalSettings settings;
        settings.set("lock_timeout", "100ms");
        if (is_quick_to_reshape(instance)) {
            finish_takeover(instance.id);
        }
    });
    if (error != nullptr && error->hint != nullptr && StringView(error->hint) == new_key_hint) {
        refuse_successor(error->message);
    }
    if (catalog::awaits_reshaping(instance.id) && has_other_kind_of_key(instance)) {
        refuse_successor("its key has another type");
    }
    if (error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) {
        pg::report(WARNING, error->sqlerrcode,
                   text("{} stays stale: {}", catalog::get_object(instance.id).display(), error->message),
                   {.hint = error->hint == nullptr ? "" : error->hint});
    }
}

// The table may have been altered again since it took over.
void reshape_key(ObjectId id) {
    const catalog::Instance instance = catalog::get_instance(id);
    std::optional<Strings> key = key_for(instance, instance.source, false);
    if (!key || *key == instance.key_names()) {
        key = key_for(instance, instance.source, true);
    }
    if (key && *key != instance.key_names()) {
        change_key_if_possible(id, *key);
    }
    require_key(catalog::get_instance(id));
}

} // namespace

void take_over(ObjectId id, Oid table, const Strings& key) {
    replace_source(id, table);
    const catalog::Instance instance = catalog::get_instance(id);
    if (has_protection(instance) && !has_row_security(table)) {
        catalog::begin_awaiting(id, Awaited::policies);
    }
    columns_match(instance) ? catalog::end_awaiting(id, Awaited::columns)
                            : catalog::begin_awaiting(id, Awaited::columns);
    key == instance.key_names() ? catalog::end_awaiting(id, Awaited::key) : catalog::begin_awaiting(id, Awaited::key);
    attach_to_source(instance);
    if (catalog::awaits_reshaping(id)) {
        reshape_if_quick(instance);
    }
}

bool finish_takeover(ObjectId id) {
    if (!catalog::awaits_reshaping(id) || !catalog::instance_state(id).enabled) {
        return false;
    }
    // The source comes first, as it does for DDL. Another table may have replaced it during the wait.
    for (Oid locked = InvalidOid; locked != catalog::find_relation(id, catalog::role::source);) {
        locked = catalog::find_relation(id, catalog::role::source);
        if (locked != InvalidOid) {
            LockRelationOid(locked, AccessShareLock);
        }
    }
    generated::lock_object_for_ddl(id);
    const catalog::Instance before = catalog::get_instance(id);
    const bool awaits_key = catalog::awaits(id, Awaited::key);
    if (!before.enabled || !catalog::awaits_reshaping(id)) {
        return false;
    }
    follow_columns(id);
    announce_reshaping(id, before.key_indexes());
    if (awaits_key) {
        reshape_key(id);
    }
    catalog::end_awaiting(id, Awaited::columns);
    catalog::end_awaiting(id, Awaited::key);
    follow_key(id);
    return true;
}

void discard_own_changes(const catalog::Instance& instance, int32 after) {
    if (capture::own_batch(instance.id) == nullptr || after == capture::last_sequence_number()) {
        return;
    }
    const pg::LatestSnapshot snapshot;
    const pg::OpenRelation table(instance.change_table, RowExclusiveLock);
    const capture::ChangeLayout layout(instance, table);
    int64 removed = 0;
    scan_changes(instance, layout, {.snapshot = snapshot, .range = {no_lsn, no_lsn}, .with_own_changes = true},
                 [&](TupleTableSlot* row, const Commit&) {
                     if (pg::Row(row).get<int32>(layout.sequence) > after) {
                         simple_table_tuple_delete(table, &row->tts_tid, snapshot);
                         ++removed;
                     }
                 });
    capture::batch_for(instance.id).changes -= removed;
    CommandCounterIncrement();
}

} // namespace cdc::store
