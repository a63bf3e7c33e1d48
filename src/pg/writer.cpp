#include "pg/writer.hpp"

#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/storage.hpp"

extern "C" {
#include "catalog/catalog.h"
#include "access/heapam.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
}

namespace cdc::pg {
namespace {

constexpr std::size_t batch_rows = 256;
constexpr std::size_t batch_bytes = 65536;

// A deferred trigger would fire at commit, as whoever commits.
void make_constraints_immediate(Relation table) {
    ConstraintsSetStmt* statement = makeNode(ConstraintsSetStmt);
    for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; ++i) {
        const Trigger& trigger = table->trigdesc->triggers[i];
        if (!trigger.tgdeferrable) {
            continue;
        }
        HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(trigger.tgconstraint));
        const auto* constraint = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(tuple));
        statement->constraints =
            lappend(statement->constraints, makeRangeVar(get_namespace_name(constraint->connamespace),
                                                         pstrdup(NameStr(constraint->conname)), -1));
        ReleaseSysCache(tuple);
    }
    if (statement->constraints != NIL) {
        AfterTriggerSetState(statement);
    }
}

ResultRelInfo* open_target(Relation table, EState* state, AttachedCode& code) {
    require_local_heap(table->rd_id);
    const InContext query(state->es_query_cxt);
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_RELATION;
    entry->relid = table->rd_id;
    entry->relkind = RELKIND_RELATION;
    entry->rellockmode = RowExclusiveLock;
    compat::set_range_table(state, entry);
    state->es_output_cid = GetCurrentCommandId(true);
    state->es_snapshot = GetActiveSnapshot();
    ResultRelInfo* target = makeNode(ResultRelInfo);
    ExecInitResultRelation(state, target, 1);
    code.run([&] { ExecOpenIndices(target, false); });
    return target;
}

} // namespace

bool NewRow::has(int position, Datum value, bool is_null) const {
    bool is_stored_null = false;
    const Datum stored = slot_getattr(slot_, position + 1, &is_stored_null);
    const FormData_pg_attribute* column = TupleDescAttr(slot_->tts_tupleDescriptor, position);
    return is_null == is_stored_null && (is_null || datum_image_eq(stored, value, column->attbyval, column->attlen));
}

void NewRow::copy(TupleTableSlot* row) const {
    slot_getallattrs(row);
    const int count = slot_->tts_tupleDescriptor->natts;
    std::copy_n(row->tts_values, count, slot_->tts_values);
    std::copy_n(row->tts_isnull, count, slot_->tts_isnull);
}

TableWriter::TableWriter(Oid table, Inserts inserts)
    : table_(table, RowExclusiveLock), code_(table_), target_(open_target(table_, state_, code_)),
      triggers_(target_, state_), row_(table_slot_create(table_, &state_->es_tupleTable)),
      can_batch_(!StatementTriggers::watch_inserted_rows(table_) && !table_->rd_rel->relispartition &&
                 (table_->rd_att->constr == nullptr || !table_->rd_att->constr->has_generated_stored)),
      hides_inserts_(inserts == Inserts::provisional && RelationIsLogicallyLogged(table_)) {
    compat::init_recheck(&recheck_, state_);
    make_constraints_immediate(table_);
    AfterTriggerBeginQuery();
    triggers_.prepare();
}

void TableWriter::skip_statement_guards() {
    if (target_->ri_TrigDesc != nullptr) {
        target_->ri_TrigDesc->trig_insert_before_statement = false;
    }
}

void TableWriter::skip_trigger(Oid trigger) {
    const TriggerDesc* triggers = target_->ri_TrigDesc;
    for (int i = 0; triggers != nullptr && i < triggers->numtriggers; ++i) {
        if (triggers->triggers[i].tgoid == trigger) {
            triggers->triggers[i].tgenabled = TRIGGER_DISABLED;
        }
    }
}

void TableWriter::insert(const NewRow& row) {
    const InContext query(state_->es_query_cxt);
    ResetPerTupleExprContext(state_);
    TupleTableSlot* slot = row.finish();
    if (can_batch_) {
        code_.run([&] { add_to_batch(slot); });
        return;
    }
    write_row(CMD_INSERT, nullptr, slot, [&] {
        ExecSimpleRelationInsert(target_, state_, slot);
        require_written(ItemPointerIsValid(&slot->tts_tid));
    });
}

void TableWriter::write_row(CmdType command, ItemPointer old_row, TupleTableSlot* new_row, FunctionRef<void()> write) {
    code_.run([&] { triggers_.write_row(command, old_row, new_row, write); });
}

void TableWriter::add_to_batch(TupleTableSlot* slot) {
    triggers_.begin(CMD_INSERT);
    if (table_->rd_att->constr != nullptr) {
        ExecConstraints(target_, slot, state_);
    }
    if (batched_rows_ == batch_.size()) {
        batch_.push_back(MakeTupleTableSlot(table_->rd_att, &TTSOpsHeapTuple));
        state_->es_tupleTable = lappend(state_->es_tupleTable, batch_.back());
    }
    HeapTuple tuple = heap_form_tuple(table_->rd_att, slot->tts_values, slot->tts_isnull);
    ExecStoreHeapTuple(tuple, batch_[batched_rows_++], true);
    // A value that is stored out of line may be gone by a later call, so its row is written now.
    batched_bytes_ += HeapTupleHasExternal(tuple) ? batch_bytes : tuple->t_len;
    if (batched_rows_ == batch_rows || batched_bytes_ >= batch_bytes) {
        flush();
    }
}

void TableWriter::flush() {
    if (batched_rows_ == 0) {
        return;
    }
    {
        const InContext per_batch(GetPerTupleMemoryContext(state_));
        if (hides_inserts_) {
            for (TupleTableSlot* slot : std::span(batch_.data(), batched_rows_)) {
                table_tuple_insert(table_, slot, state_->es_output_cid, TABLE_INSERT_NO_LOGICAL, nullptr);
            }
        } else {
            table_multi_insert(table_, batch_.data(), static_cast<int>(batched_rows_), state_->es_output_cid, 0,
                               nullptr);
        }
    }
    for (TupleTableSlot* slot : std::span(batch_.data(), batched_rows_)) {
        if (target_->ri_NumIndices > 0) {
            compat::insert_index_entries(target_, slot, state_);
        }
        ExecClearTuple(slot);
    }
    batched_rows_ = 0;
    batched_bytes_ = 0;
}

void TableWriter::update(TupleTableSlot* old_row, const NewRow& row) {
    const InContext query(state_->es_query_cxt);
    ResetPerTupleExprContext(state_);
    TupleTableSlot* slot = row.finish();
    write_row(CMD_UPDATE, &old_row->tts_tid, slot, [&] {
        ExecSimpleRelationUpdate(target_, state_, &recheck_, old_row, slot);
        require_written(ItemPointerIsValid(&slot->tts_tid));
    });
}

void TableWriter::remove(TupleTableSlot* old_row) {
    const InContext query(state_->es_query_cxt);
    ResetPerTupleExprContext(state_);
    write_row(CMD_DELETE, &old_row->tts_tid, nullptr, [&] {
        ExecSimpleRelationDelete(target_, state_, &recheck_, old_row);
        if (target_->ri_TrigDesc != nullptr && target_->ri_TrigDesc->trig_delete_before_row) {
            require_written(!table_tuple_fetch_row_version(table_, &old_row->tts_tid, SnapshotSelf,
                                                           ExecGetTriggerOldSlot(state_, target_)));
        }
    });
}

void TableWriter::require_written(bool is_written) const {
    if (!is_written) {
        fail(ERRCODE_TRIGGERED_ACTION_EXCEPTION,
             text("a trigger on {} kept pg_cdc from writing a row", display_name(table_->rd_id)),
             {.hint = "Have the table's BEFORE triggers return their row, or drop them."});
    }
}

void TableWriter::finish() {
    code_.run([&] {
        {
            const InContext query(state_->es_query_cxt);
            flush();
            triggers_.finish();
        }
        AfterTriggerEndQuery(state_);
    });
    EvalPlanQualEnd(&recheck_);
    ExecResetTupleTable(state_->es_tupleTable, false);
    ExecCloseResultRelations(state_);
    ExecCloseRangeTableRelations(state_);
    FreeExecutorState(state_);
}

} // namespace cdc::pg
