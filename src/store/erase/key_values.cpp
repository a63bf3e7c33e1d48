#include "store/erase/key_values.hpp"

#include "store/erase/shipped.hpp"
#include "catalog/cursor.hpp"
#include "catalog/object.hpp"
#include "catalog/relations.hpp"
#include "catalog/snapshots.hpp"
#include "core/mask.hpp"
#include "generated/ddl_locks.hpp"
#include "pg/error.hpp"
#include "store/erase/blank.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/key.hpp"
#include "store/schema/task.hpp"
#include "store/views/objects.hpp"
#include "store/views/row_security.hpp"

extern "C" {
#include "utils/inval.h"
}

namespace cdc::store {
namespace {

void give_erasures_table(const catalog::Object& object, const catalog::Instance& instance) {
    const catalog::Object task = naming_task(object);
    String part = erasures_role;
    const auto name = [&] { return internal_name(task, object.options.text("view_name"), part.c_str()); };
    while (pg::find_relation(name()) != InvalidOid) {
        part += '_';
    }
    const Oid table = create_erasures(instance, name());
    protect_like_store(instance, table);
    if (!catalog::query("SELECT FROM pg_publication_tables WHERE (schemaname, tablename) = ($1::name, $2::name)",
                        {pg::name_of(table).schema, pg::name_of(table).name})
             .empty()) {
        pg::report(WARNING, ERRCODE_WARNING, text("the new table {} is in a publication", pg::display_name(table)),
                   {.hint = "Create it on the subscribers too, which stop at its first row otherwise."});
    }
}

} // namespace

// No change can reach an instance whose source is dropped or has passed to another, so it keeps no version.
ValueErasure::ValueErasure(const catalog::Instance& instance, const NamedKey& key, Set<int> indexes)
    : instance_(instance), key_(key), indexes_(std::move(indexes)) {
    catalog::hold_tables(instance.id);
    const pg::LatestSnapshot snapshot;
    const Lsn applied = catalog::require_cursor(instance.id, snapshot).lsn;
    CurrentRows rows(instance, snapshot);
    if (const std::optional<Version> open = rows.find(key.image)) {
        const bool has_source = instance.enabled || instance.source != InvalidOid;
        until_ = has_source ? open->from() : DT_NOEND;
        if (has_source && !open->is_delete()) {
            kept_ = open->copy(instance);
        }
    }
    find_changes(applied, snapshot);
}

void ValueErasure::fail_for_unapplied() const {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             text("cannot forget values of key {}: it has changes that can't be applied yet",
                  describe_key(instance_, key_.image)),
             {.hint = "Commit the change first, and call cdc_forget with the table not paused."});
}

// A change that is not applied leaves the captured columns as the open version has them, or else is refused.
void ValueErasure::find_changes(Lsn applied, Snapshot snapshot) {
    const capture::ChangeLayout layout(instance_, pg::OpenRelation(instance_.change_table, RowExclusiveLock));
    const capture::Image image = capture::Image::allocate(instance_.columns.size());
    const Vector<int> key = instance_.key_indexes();
    KeyComparer keys(instance_);
    PrecedingRow preceding(instance_, snapshot);
    MemoryContext lasting = CurrentMemoryContext;
    const auto add = [&](const pg::Row& change, ItemPointerData place, const Commit& commit) {
        const char operation = capture::operation::fired(change.get<char>(layout.operation));
        const bool is_whole = operation == capture::operation::insert || operation == capture::operation::remove;
        Set<int> indexes;
        for (const int i : indexes_) {
            if (commit.lsn <= applied || instance_.columns[i].dropped) {
                indexes.insert(i);
            } else if (is_whole || has_bit(change, layout.mask, instance_.columns[i])) {
                fail_for_unapplied();
            }
        }
        const auto kept = [&](const catalog::StoredColumn& column, std::optional<NullableDatum> given) {
            // A consumer's snapshot has its LSN as its time.
            if ((commit.lsn < no_lsn ? commit.time : commit.lsn) < kept_lsn() || !kept_ || column.dropped) {
                return NullableDatum{0, true};
            }
            const int i = column.ordinal - 1;
            NullableDatum value = given ? *given : preceding.applied_value(key_.image, column, commit.time);
            value.isnull |= !pg::same_image(value.value, value.isnull, kept_->image.values[i], kept_->image.nulls[i],
                                            column.by_value, column.length);
            return value;
        };
        Vector<Completion> values = blanking_of(instance_, layout, change, indexes, kept);
        if (values.empty()) {
            return;
        }
        if (commit.lsn == last_lsn) {
            fail_for_unapplied();
        }
        if (commit.lsn <= applied) {
            until_ = std::max(until_.value_or(commit.time), commit.time);
        }
        changes_.push_back({commit.lsn, place, std::move(values)});
    };
    scan_changes(instance_, layout,
                 {.snapshot = snapshot, .range = {.after = catalog::before_snapshots}, .with_own_changes = true},
                 [&](TupleTableSlot* row, const Commit& commit) {
                     for (const int i : key) {
                         image.values[i] = slot_getattr(row, layout.values[i] + 1, &image.nulls[i]);
                     }
                     if (keys.same(image, key_.image)) {
                         const pg::InContext scope(lasting);
                         add(pg::Row(row), row->tts_tid, commit);
                     }
                 });
}

Lsn ValueErasure::last_change() const {
    return changes_.empty() ? no_lsn : std::ranges::max_element(changes_, {}, &Blanking::lsn)->lsn;
}

// A column whose changes are ignored may have been overwritten in the open version.
Strings ValueErasure::unchanged_columns() const {
    Strings names;
    for (const int i : kept_ ? indexes_ : Set<int>()) {
        const catalog::StoredColumn& column = instance_.columns[i];
        const NullableDatum changed = (*kept_)[Header::mask];
        if (!column.dropped && !column.ignored && !kept_->image.nulls[i] &&
            (changed.isnull || !mask::test(pg::bytes_of(changed.value), column.ordinal))) {
            names.push_back(column.name);
        }
    }
    return names;
}

void ValueErasure::note() const {
    Vector<int32> ordinals;
    for (const int i : indexes_) {
        if (!instance_.columns[i].dropped) {
            ordinals.push_back(i + 1);
        }
    }
    if (!until_ || ordinals.empty()) {
        return;
    }
    const catalog::Object object = catalog::get_object(instance_.id);
    if (erasures_table(instance_) == InvalidOid) {
        give_erasures_table(object, instance_);
    }
    const std::size_t known = erased_columns(instance_).size();
    note_erasure(instance_, key_.query, ordinals, *until_);
    if (erased_columns(instance_).size() == known) {
        return;
    }
    if (has_protection(instance_)) {
        generated::wait_for_readers(instance_.id);
        refresh_views(object, instance_);
    }
    // The saved plans of queries as of an instant have the source's policies too.
    if (const Oid view = catalog::find_relation(instance_.id, role::live_history_view); view != InvalidOid) {
        CacheInvalidateRelcacheByRelid(view);
    }
}

int64 ValueErasure::blank() const {
    const pg::LatestSnapshot snapshot;
    const auto never = [](const Omission&) { return false; };
    ChangeCompleter completer(instance_, never);
    for (const Blanking& change : changes_) {
        CHECK_FOR_INTERRUPTS();
        completer.complete(change.lsn, change.row, change.values);
    }
    completer.finish();
    Set<int> in_open_version;
    for (const int i : indexes_) {
        if (!kept_ || instance_.columns[i].dropped) {
            in_open_version.insert(i);
        }
    }
    blank_in_targets(instance_, key_, indexes_, kept_from());
    remove_runs_of(instance_, indexes_, key_.condition);
    return std::ssize(changes_) + blank_versions(instance_, instance_.prior_table, indexes_, key_.condition) +
           blank_versions(instance_, instance_.current_table, in_open_version, key_.condition);
}

} // namespace cdc::store
