#include "catalog/writer.hpp"

#include "pg/memory.hpp"
#include "pg/role.hpp"
#include "pg/writer.hpp"

extern "C" {
#include "access/heapam.h"
#include "catalog/pg_am.h"
}

namespace cdc::catalog {
namespace {

constexpr int most_plain_columns = 16;

bool has_row_triggers(Relation table) {
    const TriggerDesc* triggers = table->trigdesc;
    return pg::StatementTriggers::watch_inserted_rows(table) ||
           (triggers != nullptr &&
            (triggers->trig_delete_before_row || triggers->trig_delete_after_row || triggers->trig_delete_old_table));
}

// Whether an index is a B-tree over plain columns and all rows, and so can be kept up without the executor.
bool is_plain_index(Relation index) {
    return index->rd_rel->relam == BTREE_AM_OID && !index->rd_index->indisexclusion && !pg::has_expressions(index) &&
           !pg::is_partial(index);
}

void add_index_entry(Relation table, Relation index, ItemPointer row, const Datum* values, const bool* nulls) {
    std::array<Datum, INDEX_MAX_KEYS> key;
    std::array<bool, INDEX_MAX_KEYS> key_nulls;
    const int16* columns = index->rd_index->indkey.values;
    for (int i = 0; i < index->rd_index->indnatts; ++i) {
        key[i] = values[columns[i] - 1];
        key_nulls[i] = nulls[columns[i] - 1];
    }
    if (index->rd_index->indisready) {
        index_insert(index, key.data(), key_nulls.data(), row, table,
                     index->rd_index->indisunique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, nullptr);
    }
}

void write_by_executor(Relation table, FunctionRef<void(pg::TableWriter&)> write) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const pg::RunAs extension(owner());
    PushActiveSnapshot(GetLatestSnapshot());
    {
        pg::TableWriter writer(table->rd_id);
        write(writer);
        writer.finish();
    }
    PopActiveSnapshot();
}

} // namespace

Writer::Writer(const char* table)
    : table_(relation(table), RowExclusiveLock),
      is_plain_(!has_row_triggers(table_) && table_->rd_att->natts <= most_plain_columns) {
    const List* indexes = RelationGetIndexList(table_);
    indexes_.reserve(list_length(indexes));
    for (int i = 0; i < list_length(indexes); ++i) {
        indexes_.push_back(index_open(list_nth_oid(indexes, i), RowExclusiveLock));
        is_plain_ &= is_plain_index(indexes_.back());
    }
}

Writer::~Writer() {
    for (Relation index : indexes_) {
        index_close(index, NoLock);
    }
}

void Writer::add(std::initializer_list<pg::Value> values) const {
    const std::span given(values.begin(), std::min<std::size_t>(values.size(), table_->rd_att->natts));
    if (!is_plain_) {
        write_by_executor(table_, [&](pg::TableWriter& writer) {
            const pg::NewRow row = writer.row();
            for (int column = 0; const pg::Value& value : given) {
                row.set(column++, value.datum, value.is_null);
            }
            writer.insert(row);
        });
        return;
    }
    std::array<Datum, most_plain_columns> datums{};
    std::array<bool, most_plain_columns> nulls{};
    nulls.fill(true);
    for (std::size_t column = 0; const pg::Value& value : given) {
        datums[column] = value.datum;
        nulls[column++] = value.is_null;
    }
    HeapTuple row = heap_form_tuple(table_->rd_att, datums.data(), nulls.data());
    simple_heap_insert(table_, row);
    for (Relation index : indexes_) {
        add_index_entry(table_, index, &row->t_self, datums.data(), nulls.data());
    }
    heap_freetuple(row);
}

void Writer::remove(ItemPointerData row) const {
    if (is_plain_) {
        simple_heap_delete(table_, &row);
        return;
    }
    write_by_executor(table_, [&](pg::TableWriter& writer) {
        TupleTableSlot* stored = table_slot_create(table_, nullptr);
        table_tuple_fetch_row_version(table_, &row, SnapshotAny, stored);
        writer.remove(stored);
        ExecDropSingleTupleTableSlot(stored);
    });
}

} // namespace cdc::catalog
