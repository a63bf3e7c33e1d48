// Writing rows to a table without the planner. Its indexes, constraints and triggers apply as they do to any
// statement, and run as the current user under the path of attached_code.hpp; privileges and defaults do not.
#pragma once

#include "pg/attached_code.hpp"
#include "pg/memory.hpp"
#include "pg/relation.hpp"
#include "pg/statement_triggers.hpp"

namespace cdc::pg {

// A row that is being put together: every column is NULL until it is set.
class NewRow {
public:
    explicit NewRow(TupleTableSlot* slot) : slot_(slot) {
        ExecClearTuple(slot);
        ItemPointerSetInvalid(&slot->tts_tid);
        std::memset(slot->tts_isnull, 1, slot->tts_tupleDescriptor->natts);
    }

    void set(int position, Datum value, bool is_null = false) const {
        slot_->tts_values[position] = value;
        slot_->tts_isnull[position] = is_null;
    }

    // Takes every value of a row of the same table.
    void copy(TupleTableSlot* row) const;

    // Whether a row that has been written has this value, which a BEFORE trigger may have changed.
    bool has(int position, Datum value, bool is_null) const;

    TupleTableSlot* finish() const { return ExecStoreVirtualTuple(slot_); }

private:
    TupleTableSlot* slot_;
};

// One statement's worth of writes: a row may be changed once, and the active snapshot sees none of them. Writers
// that are open together must finish in the reverse order of their making.
class TableWriter {
public:
    // Logical decoding passes over provisional inserts, which must be gone by the commit.
    enum class Inserts { lasting, provisional };

    explicit TableWriter(Oid table, Inserts inserts = Inserts::lasting);
    TableWriter(const TableWriter&) = delete;
    TableWriter& operator=(const TableWriter&) = delete;
    ~TableWriter() = default;

    Relation relation() const { return table_; }

    // Keeps the BEFORE STATEMENT triggers for inserts from firing.
    void skip_statement_guards();

    // Keeps one of the table's triggers from firing for this writer's rows.
    void skip_trigger(Oid trigger);

    // Starts the row for the next insert or update. Its values need only last until then.
    NewRow row() { return NewRow(row_); }

    // Inserts are written in batches, so an update or a removal may overtake them.
    void insert(const NewRow& row);
    void update(TupleTableSlot* old_row, const NewRow& row);
    void remove(TupleTableSlot* old_row);

    // Writes what is left and fires AFTER triggers. Must be called.
    void finish();

private:
    void write_row(CmdType command, ItemPointer old_row, TupleTableSlot* new_row, FunctionRef<void()> write);
    void add_to_batch(TupleTableSlot* slot);
    void flush();
    void require_written(bool is_written) const;

    OpenRelation table_;
    AttachedCode code_;
    EState* state_ = CreateExecutorState();
    ResultRelInfo* target_;
    StatementTriggers triggers_;
    EPQState recheck_{};
    TupleTableSlot* row_;
    bool can_batch_;
    bool hides_inserts_;
    Vector<TupleTableSlot*> batch_;
    std::size_t batched_rows_ = 0;
    std::size_t batched_bytes_ = 0;
};

} // namespace cdc::pg
