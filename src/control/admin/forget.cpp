#include "control/admin/forget.hpp"

#include "catalog/sink_marks.hpp"
#include "store/erase/shipped.hpp"
#include "catalog/cursor.hpp"
#include "control/admin/erasing.hpp"
#include "control/schedule/on_demand.hpp"
#include "model/base/model.hpp"
#include "catalog/snapshots.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/erase/named.hpp"
#include "store/read/change_scan.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/key.hpp"
#include "store/schema/shared_values.hpp"
#include "store/undo/revert.hpp"

namespace cdc::control {
namespace {

using catalog::Instance;
using store::NamedKey;

// No delete can reach an instance whose source is dropped or has passed to another instance.
void require_deleted(const Instance& instance, const NamedKey& key) {
    if (!instance.enabled && instance.source == InvalidOid) {
        return;
    }
    const pg::RunAs owner(instance.owner());
    const Sql alive = sql(R"(
        SELECT false FROM {current} WHERE {key} AND hdr__operation NOT IN ('D', 'd')
        UNION ALL SELECT true FROM {pending} WHERE {key} ORDER BY 1 DESC)",
                          {{"current", pg::name_of(instance.current_table)},
                           {"pending", pg::name_of(instance.pending_table)},
                           {"key", key.condition}});
    for (const pg::Row& is_pending : pg::query(alive)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot forget key {}: {}", store::describe_key(instance, key.image),
                      is_pending.get<bool>(0) ? "it has changes that can't be applied yet" : "it is not deleted"),
                 {.hint = "Delete the row and commit, with the table not paused."});
    }
}

// Returns how many changes each transaction lost. The key's versions must still be there.
Map<Lsn, int64> erase_changes(const Instance& instance, const NamedKey& key, Lsn applied) {
    const pg::LatestSnapshot snapshot;
    const pg::OpenRelation changes(instance.change_table, RowExclusiveLock);
    const capture::ChangeLayout layout(instance, changes);
    const capture::Image image = capture::Image::allocate(instance.columns.size());
    const Vector<int> indexes = instance.key_indexes();
    store::KeyComparer keys(instance);
    Map<Lsn, int64> erased;
    Vector<ItemPointerData> rows;
    Set<Lsn> may_change_key;
    store::scan_changes(instance, layout, {.snapshot = snapshot, .range = {catalog::before_snapshots, applied}},
                        [&](TupleTableSlot* row, const store::Commit& commit) {
                            for (const int i : indexes) {
                                image.values[i] = slot_getattr(row, layout.values[i] + 1, &image.nulls[i]);
                            }
                            if (keys.same(image, key.image)) {
                                rows.push_back(row->tts_tid);
                                ++erased[commit.lsn];
                                const char operation =
                                    capture::operation::fired(pg::Row(row).get<char>(layout.operation));
                                if (commit.lsn > no_lsn && (operation == capture::operation::insert ||
                                                            operation == capture::operation::remove)) {
                                    may_change_key.insert(commit.lsn);
                                }
                            }
                        });
    store::mark_key_changes(instance, {key.query}, may_change_key);
    for (ItemPointerData& row : rows) {
        simple_table_tuple_delete(changes, &row, snapshot);
    }
    return erased;
}

int64 erase_versions(const Instance& instance, const NamedKey& key) {
    const pg::RunAs owner(instance.owner());
    uint64 erased = 0;
    for (const Oid table : {instance.current_table, instance.prior_table}) {
        if (table != InvalidOid) {
            erased += pg::execute(
                sql("DELETE FROM {table} WHERE {key}", {{"table", pg::name_of(table)}, {"key", key.condition}}));
        }
    }
    for (const store::SharedColumn& column : store::shared_columns(instance)) {
        pg::execute(
            sql("DELETE FROM {runs} WHERE {key}", {{"runs", pg::name_of(column.table)}, {"key", key.condition}}));
    }
    store::remove_erasures(instance, key.condition);
    return static_cast<int64>(erased);
}

// A satellite finds its rows through its hub, so it goes first. Then each model follows those that it reads.
int64 erase_from_models(const Models& models, const Instance& instance, const NamedKey& key) {
    int64 erased = 0;
    for (auto each = models.rbegin(); each != models.rend(); ++each) {
        if (!each->is_transform() && contains(catalog::dependencies_of(each->id), instance.id)) {
            erased += erase_in(*each, forgetting, [&](const catalog::Object& model) {
                return model::forget(model, instance.id, key.texts);
            });
        }
    }
    return erased;
}

void warn_of_consumers(ObjectId table, Lsn last_erased) {
    for (const catalog::Object& consumer : consumers_behind(table, last_erased)) {
        pg::report(WARNING, ERRCODE_WARNING,
                   text("{} had not read the key's last changes, and now never will", consumer.display()),
                   {.hint = "Remove the key from its copy too."});
    }
}

} // namespace

int64 forget(const catalog::Object& table, const Strings& key_values) {
    apply_now(table);
    const Models models = lock_with_models(table.id);
    const Instance instance = catalog::get_instance(table.id);
    const NamedKey key(instance, key_values);
    const Lsn applied = catalog::require_cursor(table.id, pg::LatestSnapshot()).lsn;
    require_deleted(instance, key);
    const Models filled = apply_models(models);
    const transform::Erasure erasure = describe_erasure(instance, key);
    int64 erased = erase_from_models(filled, instance, key);
    erased += erase_from_former_hubs(instance, forgetting, key.condition);
    const Map<Lsn, int64> changes = erase_changes(instance, key, applied);
    store::forget_in_targets(instance, key);
    erased += erase_versions(instance, key);
    // What is erased counts as one more table that the transaction changed, so cdc_undo never finds all of them.
    for (const auto& [lsn, count] : changes) {
        catalog::execute(
            "UPDATE cdc.commits SET changes = changes - $3, tables = tables + 1 WHERE object_id = $1 AND lsn = $2",
            {table.id, lsn, count});
        erased += count;
    }
    erased += follow_erasure(filled, table.id, erasure);
    erased += erase_inferred_members(filled);
    erase_errors(table.id, key.texts);
    if (!changes.empty()) {
        warn_of_consumers(table.id, changes.rbegin()->first);
    }
    return erased;
}

void warn_of_stalled_sinks() {
    using Action = catalog::SinkMark::Action;
    for (const catalog::Object& sink : catalog::objects_of_kind(catalog::kind::sink)) {
        const auto is_marked = [&](ObjectId source) {
            return std::ranges::any_of(std::array{Action::forget, Action::blank, Action::replace, Action::changed},
                                       [&](Action action) { return catalog::has_marked(sink.id, source, action); });
        };
        if ((sink.paused || !sink.last_error.empty()) &&
            std::ranges::any_of(catalog::dependencies_of(sink.id), is_marked)) {
            pg::report(WARNING, ERRCODE_WARNING,
                       text("{} is {}, so its target still has what was erased here", sink.display(),
                            sink.paused ? "paused" : "in error"),
                       {.hint = "Its next shipment erases there too. cdc.status says what it waits for."});
        }
    }
}

} // namespace cdc::control
