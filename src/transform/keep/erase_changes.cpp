#include "transform/keep/erase_changes.hpp"

#include "catalog/cursor.hpp"
#include "catalog/snapshots.hpp"
#include "pg/error.hpp"
#include "store/erase/blank.hpp"

namespace cdc::transform {
namespace {

enum class Fate { stays, blanked, removed };

Vector<catalog::Object> consumers_of(ObjectId store) {
    Vector<catalog::Object> consumers;
    for (const ObjectId id : catalog::dependents_of(store)) {
        if (std::optional<catalog::Object> reader = catalog::find_object(id);
            reader && reader->kind == catalog::kind::consumer) {
            consumers.push_back(std::move(*reader));
        }
    }
    return consumers;
}

// `fate` gets a change's new row, or its old one if it is a delete.
int64 erase_changes(const catalog::Instance& store, const Set<int>& indexes, Lsn through,
                    FunctionRef<Fate(const capture::Image&)> fate, store::KeptValue kept) {
    const pg::LatestSnapshot snapshot;
    const pg::OpenRelation table(store.change_table, RowExclusiveLock);
    const capture::ChangeLayout layout(store, table);
    const auto never = [](const store::Omission&) { return false; };
    store::ChangeCompleter completer(store, never);
    const capture::Image image = capture::Image::allocate(store.columns.size());
    const pg::Scratch per_row;
    Map<Lsn, int64> removed;
    int64 written = 0;
    Lsn last = no_lsn;
    const auto erase = [&](TupleTableSlot* slot, const store::Commit& commit) {
        // A consumer's snapshot has its LSN as its time.
        if (commit.lsn < no_lsn && commit.time > through) {
            return;
        }
        per_row.reset();
        const pg::InContext scope(per_row);
        const pg::Row row(slot);
        for (std::size_t i = 0; i < layout.values.size(); ++i) {
            image.values[i] = row.datum(layout.values[i]);
            image.nulls[i] = row.is_null(layout.values[i]);
        }
        const Fate chosen = fate(image);
        const Vector<store::Completion> blanks = chosen == Fate::blanked
                                                     ? store::blanking_of(store, layout, row, indexes, kept)
                                                     : Vector<store::Completion>();
        if (chosen == Fate::removed) {
            simple_table_tuple_delete(table, &slot->tts_tid, snapshot);
            ++removed[commit.lsn];
        } else if (!blanks.empty()) {
            completer.complete(commit.lsn, slot->tts_tid, blanks);
        } else {
            return;
        }
        ++written;
        last = std::max(last, commit.lsn);
    };
    store::scan_changes(store, layout, {.snapshot = snapshot, .range = {catalog::before_snapshots, through}}, erase);
    completer.finish();
    for (const auto& [lsn, count] : removed) {
        catalog::execute("UPDATE cdc.commits SET changes = changes - $3 WHERE object_id = $1 AND lsn = $2",
                         {store.id, lsn, count});
    }
    for (const catalog::Object& consumer : consumers_of(store.id)) {
        if (catalog::read_cursor(consumer.id).value_or(catalog::Cursor{}).lsn < last) {
            pg::report(WARNING, ERRCODE_WARNING,
                       text("{} had not read changes that have now been erased or have NULL for the erased values",
                            consumer.display()));
        }
    }
    return written;
}

} // namespace

ChangeEraser::ChangeEraser(ObjectId store, const ResultShape& shape)
    : store_(store), shape_(shape), has_consumers_(!consumers_of(store).empty()), announcements_(shape) {}

// The old row of an announcement would hold the erased values, so it has only the key.
void ChangeEraser::add(const RewrittenKey& rewritten) {
    if (has_consumers_ && rewritten.has_versions && (rewritten.before || rewritten.after)) {
        const Cells key_only = model::make_cells(shape_.width());
        for (std::size_t i = 0; i < shape_.key.size(); ++i) {
            key_only[shape_.key[i]] = rewritten.key[i];
        }
        announcements_.add(rewritten.before ? KeyRow(key_only) : std::nullopt, rewritten.after);
    } else if (has_consumers_ && rewritten.before) {
        strands_consumers_ = true;
    }
    const pg::InContext lasting(memory_);
    const Cells key = model::make_cells(shape_.key.size());
    for (std::size_t i = 0; i < key.size(); ++i) {
        key[i] = shape_.key_type.fields()[i].copy(rewritten.key[i]);
    }
    keys_.push_back({key, rewritten.has_versions});
}

const ChangeEraser::Key* ChangeEraser::find(Cells key) const {
    const auto found = std::partition_point(keys_.begin(), keys_.end(),
                                            [&](const Key& each) { return shape_.compare_keys(each.values, key) < 0; });
    return found != keys_.end() && shape_.compare_keys(found->values, key) == 0 ? &*found : nullptr;
}

int64 ChangeEraser::finish(const Strings& columns) {
    if (keys_.empty()) {
        return 0;
    }

    // Of two entries for a key, the later one says whether it has versions.
    std::reverse(keys_.begin(), keys_.end());
    std::stable_sort(keys_.begin(), keys_.end(),
                     [&](const Key& a, const Key& b) { return shape_.compare_keys(a.values, b.values) < 0; });
    const catalog::Instance store = catalog::get_instance(store_);
    const StoreColumns stored(store, shape_);
    Set<int> indexes;
    for (const String& name : columns) {
        if (const catalog::StoredColumn* column = store.find_column(name); column->key_position == 0) {
            indexes.insert(column->ordinal - 1);
        }
    }
    const auto fate = [&](const capture::Image& image) {
        const Cells row = stored.row_of(image);
        const Cells values = model::make_cells(shape_.key.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] = row[shape_.key[i]];
        }
        const Key* key = find(values);
        return key == nullptr ? Fate::stays : key->has_versions ? Fate::blanked : Fate::removed;
    };
    const auto nothing = [](const catalog::StoredColumn&, std::optional<NullableDatum>) {
        return NullableDatum{0, true};
    };
    const int64 written = erase_changes(store, indexes, last_lsn, fate, nothing);
    announcements_.send(store_);
    for (const catalog::Object& consumer : strands_consumers_ ? consumers_of(store_) : Vector<catalog::Object>()) {
        pg::report(WARNING, ERRCODE_WARNING, text("{} will get no delete for an erased row", consumer.display()),
                   {.hint = "Remove the row from its copy too."});
    }
    return written;
}

int64 blank_changes_through(const catalog::Instance& store, Lsn through) {
    Set<int> indexes;
    for (const catalog::StoredColumn& column : store.columns) {
        if (column.key_position == 0) {
            indexes.insert(column.ordinal - 1);
        }
    }
    store::CurrentRows current(store, GetActiveSnapshot());
    std::optional<store::Version> open;
    const auto fate = [&](const capture::Image& image) {
        open = current.find(image);
        return open ? Fate::blanked : Fate::removed;
    };
    const auto if_present = [&](const catalog::StoredColumn& column, std::optional<NullableDatum> value) {
        const int i = column.ordinal - 1;
        return value && pg::same_image(value->value, value->isnull, open->image.values[i], open->image.nulls[i],
                                       column.by_value, column.length)
                   ? *value
                   : NullableDatum{0, true};
    };
    return erase_changes(store, indexes, through, fate, if_present);
}

} // namespace cdc::transform
