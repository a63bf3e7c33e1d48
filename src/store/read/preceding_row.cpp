#include "store/read/preceding_row.hpp"

extern "C" {
#include "catalog/indexing.h"
}

namespace cdc::store {

PrecedingRow::~PrecedingRow() {
    for (Runs* runs : runs_) {
        if (runs != nullptr) {
            std::destroy_at(runs);
        }
    }
}

void PrecedingRow::follow(const capture::Image& after) {
    memory_.reset();
    const pg::InContext scope(memory_);
    row_ = after ? after.copy(instance_) : after;
}

const capture::Image& PrecedingRow::row(const capture::Image& change) {
    if (!row_) {
        const std::optional<Version> stored = current_.find(change);
        row_ = stored && !stored->is_delete() ? stored->image : capture::Image();
    }
    return *row_;
}

// The key is there unless someone has removed rows from the store. The value is then NULL, which no omitted one is.
NullableDatum PrecedingRow::value(const capture::Image& change, const catalog::StoredColumn& column) {
    const capture::Image& before = row(change);
    const int i = column.ordinal - 1;
    if (!before || before.nulls[i]) {
        return {0, true};
    }
    return {datumCopy(before.values[i], column.by_value, column.length), false};
}

NullableDatum PrecedingRow::applied_value(const capture::Image& change, const catalog::StoredColumn& column,
                                          TimestampTz time) {
    if (runs_.empty()) {
        const pg::InContext scope(lasting_memory_);
        runs_.resize(instance_.columns.size());
        for (const SharedColumn& shared : shared_columns(instance_)) {
            runs_[shared.index] = pg::make<Runs>(instance_, shared, snapshot_);
        }
    }
    Runs* runs = runs_[column.ordinal - 1];
    const std::optional<Run> run = runs == nullptr ? std::nullopt : runs->find(change, time);
    if (!run || run->last < time || (!run->is_open && run->value.isnull)) {
        return {0, true};
    }
    return run->is_open ? value(change, column)
                        : NullableDatum{datumCopy(run->value.value, column.by_value, column.length), false};
}

void ChangeCompleter::complete(Lsn lsn, ItemPointerData row, const Vector<Completion>& completions) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const pg::OpenRelation changes(instance_.change_table, RowExclusiveLock);
    TupleTableSlot* stored = table_slot_create(changes, nullptr);
    table_tuple_fetch_row_version(changes, &row, SnapshotAny, stored);
    slot_getallattrs(stored);
    for (const auto& [position, value] : completions) {
        stored->tts_values[position] = value.value;
        stored->tts_isnull[position] = value.isnull;
    }
    HeapTuple whole = heap_form_tuple(changes->rd_att, stored->tts_values, stored->tts_isnull);
    ExecDropSingleTupleTableSlot(stored);
    CatalogTupleUpdate(changes, &row, whole); // a plain update, since the table has no index
    if (const BlockNumber page = ItemPointerGetBlockNumber(&whole->t_self); page != ItemPointerGetBlockNumber(&row)) {
        moves_.emplace_back(lsn, page);
    }
}

void ChangeCompleter::finish() {
    std::sort(moves_.begin(), moves_.end());
    for (auto move = moves_.begin(); move != moves_.end();) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        const Lsn lsn = move->first;
        capture::PageRuns pages;
        for (; move != moves_.end() && move->first == lsn; ++move) {
            pages.add(move->second);
        }
        catalog::execute("UPDATE cdc.commits SET pages = pages || $3 WHERE object_id = $1 AND lsn = $2",
                         {instance_.id, lsn, pages.runs()});
    }
}

} // namespace cdc::store
