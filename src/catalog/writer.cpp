#include "catalog/writer.hpp"

#include "catalog/cache.hpp"
#include "pg/compat_btree.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/packer.hpp"
#include "pg/role.hpp"
#include "pg/writer.hpp"

extern "C" {
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "catalog/pg_am.h"
}

namespace cdc::catalog {
namespace {

constexpr int most_plain_columns = 16;
#ifdef USE_ASSERT_CHECKING
constexpr bool has_assertions = true;
#else
constexpr bool has_assertions = false;
#endif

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

// Storing a long value out of line needs a snapshot, and a committing transaction has none. A server with assertions
// wants one for every row.
void insert_row(Relation table, HeapTuple row) {
    const bool needs_snapshot = has_assertions || row->t_len > TOAST_TUPLE_THRESHOLD || HeapTupleHasExternal(row);
    if (needs_snapshot) {
        PushActiveSnapshot(GetLatestSnapshot());
    }
    simple_heap_insert(table, row);
    if (needs_snapshot) {
        PopActiveSnapshot();
    }
}

struct PlainIndex {
    Oid id;
    mutable pg::compat::LeafInserter inserter;

    void add_entry(Relation table, ItemPointer row, const Datum* values, const bool* nulls) const {
        const pg::OpenRelation index(id, NoLock);
        std::array<Datum, INDEX_MAX_KEYS> key;
        std::array<bool, INDEX_MAX_KEYS> key_nulls;
        const int16* columns = index->rd_index->indkey.values;
        for (int i = 0; i < index->rd_index->indnatts; ++i) {
            key[i] = values[columns[i] - 1];
            key_nulls[i] = nulls[columns[i] - 1];
        }
        if (index->rd_index->indisready) {
            inserter.insert(table, index, row, key.data(), key_nulls.data());
        }
    }
};

// The table's code may need a schema that isn't safe for the extension's owner. Rather than fail the application's
// commit, it then runs as it would in a statement of the application: with that user's rights and search_path.
// Choosing that path must give the user neither a definer's rights nor a say in the row; `write` sees to the second.
void write_by_executor(Relation table, FunctionRef<void(pg::TableWriter&, bool is_owner)> write) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const bool is_in_application = !pg::security::has(pg::security::run_as) && table->rd_id == relation("commits");
    const auto write_as = [&](bool is_owner) {
        pg::TableWriter writer(table->rd_id);
        if (!is_owner) {
            writer.skip_statement_guards();
        }
        write(writer, is_owner);
        writer.finish();
    };
    PushActiveSnapshot(GetLatestSnapshot());
    const Oid user = GetUserId();
    ErrorData* error = nullptr;
    {
        const pg::RunAs extension(owner());
        if (pg::AttachedCode code(table); is_in_application && !code.has_definer_above(user) && code.lacks_schemas()) {
            error = pg::attempt([&] { write_as(true); });
        } else {
            write_as(true);
        }
    }
    if (error != nullptr) {
        pg::is_unknown_name(*error) ? write_as(false) : ReThrowError(error);
    }
    PopActiveSnapshot();
}

[[noreturn]] void refuse_changed_row(Relation table) {
    pg::fail(
        ERRCODE_TRIGGERED_ACTION_EXCEPTION,
        text("a trigger on {} changed a row under the writer's search_path", pg::display_name(table->rd_id)),
        {.hint =
             "Have it return its row as it is, or give its function a path with ALTER FUNCTION ... SET search_path."});
}

} // namespace

struct Writer::Shape {
    pg::Packer packer;
    bool is_plain; // nothing needs the executor
    Vector<Oid> indexes = {};
    Vector<PlainIndex> plain_indexes = {};
};

// While the table is locked, none of its indexes can be dropped or rebuilt.
const Writer::Shape& Writer::shape_of(Relation table) {
    static const Cache<Shape> shapes;
    return *shapes.get(table->rd_id, [table](Vector<Oid>& watched) {
        auto* shape = pg::make<Shape>(
            Shape{pg::Packer(table->rd_att), !has_row_triggers(table) && table->rd_att->natts <= most_plain_columns});
        const List* indexes = RelationGetIndexList(table);
        for (int i = 0; i < list_length(indexes); ++i) {
            const pg::OpenRelation index(list_nth_oid(indexes, i), RowExclusiveLock);
            watched.push_back(index->rd_id);
            shape->indexes.push_back(index->rd_id);
            shape->is_plain &= is_plain_index(index);
            if (shape->is_plain) {
                shape->plain_indexes.push_back({index->rd_id, pg::compat::LeafInserter(index)});
            }
        }
        return shape;
    });
}

Writer::Writer(const char* table) : table_(relation(table), RowExclusiveLock), shape_(shape_of(table_)) {
    for (const Oid index : shape_.indexes) {
        LockRelationOid(index, RowExclusiveLock);
    }
}

void Writer::add(std::initializer_list<pg::Value> values) const {
    const std::span given(values.begin(), std::min<std::size_t>(values.size(), table_->rd_att->natts));
    if (!shape_.is_plain) {
        write_by_executor(table_, [&](pg::TableWriter& writer, bool is_owner) {
            const pg::NewRow row = writer.row();
            for (int column = 0; const pg::Value& value : given) {
                row.set(column++, value.datum, value.is_null);
            }
            writer.insert(row);
            for (int column = 0; const pg::Value& value : given) {
                if (!is_owner && !row.has(column++, value.datum, value.is_null)) {
                    refuse_changed_row(table_);
                }
            }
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
    HeapTuple row = shape_.packer.pack(datums.data(), nulls.data(), CurrentMemoryContext);
    insert_row(table_, row);
    for (const PlainIndex& index : shape_.plain_indexes) {
        index.add_entry(table_, &row->t_self, datums.data(), nulls.data());
    }
    heap_freetuple(row);
}

void Writer::remove(ItemPointerData row) const {
    if (shape_.is_plain) {
        simple_heap_delete(table_, &row);
        return;
    }
    write_by_executor(table_, [&](pg::TableWriter& writer, bool /*is_owner*/) {
        TupleTableSlot* stored = table_slot_create(table_, nullptr);
        table_tuple_fetch_row_version(table_, &row, SnapshotAny, stored);
        writer.remove(stored);
        ExecDropSingleTupleTableSlot(stored);
    });
}

} // namespace cdc::catalog
