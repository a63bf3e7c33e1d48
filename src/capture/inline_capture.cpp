#include "capture/inline_capture.hpp"

#include "capture/recorder.hpp"
#include "capture/trigger.hpp"
#include "pg/error.hpp"
#include "pg/query_registry.hpp"
#include "catalog/settings.hpp"

extern "C" {
#include "catalog/pg_am.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
}

namespace cdc::capture {
namespace {

// One version of a row, read where it is stored. The pin keeps it in place.
class PinnedRow {
public:
    void read(Relation table, ItemPointerData position) {
        page_ = ReleaseAndReadBuffer(page_, table, ItemPointerGetBlockNumber(&position));
        LockBuffer(page_, BUFFER_LOCK_SHARE);
        ItemId item = PageGetItemId(BufferGetPage(page_), ItemPointerGetOffsetNumber(&position));
        if (!ItemIdIsNormal(item)) {
            elog(ERROR, "pg_cdc cannot find a changed row of \"%s\"", RelationGetRelationName(table));
        }
        auto* header = reinterpret_cast<HeapTupleHeader>(PageGetItem(BufferGetPage(page_), item));
        tuple_ = {.t_len = ItemIdGetLength(item), .t_self = position, .t_tableOid = table->rd_id, .t_data = header};
        successor_ = header->t_ctid;
        LockBuffer(page_, BUFFER_LOCK_UNLOCK);
    }

    // Reads the version that replaced another. Sharing its page saves looking for it.
    void follow(Relation table, const PinnedRow& earlier) {
        share(earlier.page_, earlier.successor_);
        read(table, earlier.successor_);
    }

    // Takes another pin on a pinned page of the table, if that page has the row.
    void share(Buffer page, const ItemPointerData& position) {
        if (page_ != page && BufferIsValid(page) &&
            BufferGetBlockNumber(page) == ItemPointerGetBlockNumber(&position)) {
            release();
            IncrBufferRefCount(page);
            page_ = page;
        }
    }

    bool is_last() { return ItemPointerEquals(&successor_, &tuple_.t_self); }

    bool is_made_by(CommandId command) const {
        return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(tuple_.t_data)) &&
               HeapTupleHeaderGetCmin(tuple_.t_data) == command;
    }

    TupleTableSlot* in(TupleTableSlot* slot) { return ExecStoreHeapTuple(&tuple_, slot, false); }

    void release() {
        if (BufferIsValid(page_)) {
            ReleaseBuffer(std::exchange(page_, InvalidBuffer));
        }
    }

private:
    Buffer page_ = InvalidBuffer;
    HeapTupleData tuple_{};
    ItemPointerData successor_{};
};

// Stands between a statement and the plan that finds its rows. When the statement asks for another row, its count of
// processed rows says whether it changed the previous row.
class InlineCapture {
public:
    explicit InlineCapture(ModifyTableState& statement)
        : statement_(statement), plan_(outerPlanState(&statement)), find_row_(plan_->ExecProcNodeReal) {}

    bool is_on(const PlanState* plan) const { return plan == plan_; }
    bool belongs_to(const QueryDesc& query) const { return query.planstate == &statement_.ps; }

    TupleTableSlot* next() {
        if (state().es_processed != recorded_) {
            record_last();
        }
        TupleTableSlot* found = find_row_(plan_);
        if (!TupIsNull(found)) {
            bool is_null = false;
            const Datum position = ExecGetJunkAttribute(found, statement_.resultRelInfo->ri_RowIdAttNo, &is_null);
            if (!is_null) {
                offered_ = *reinterpret_cast<ItemPointer>(DatumGetPointer(position));
            }
        }
        return found;
    }

    void finish() {
        if (state().es_processed != recorded_) {
            elog(ERROR, "pg_cdc missed a changed row of \"%s\"", RelationGetRelationName(table()));
        }
        buffer_.flush();
        old_.release();
        new_.release();
    }

private:
    Relation table() const { return statement_.resultRelInfo->ri_RelationDesc; }
    EState& state() const { return *statement_.ps.state; }
    bool is_update() const { return statement_.operation == CMD_UPDATE; }

    void record_last() {
        if (recorded_ == 0 || recorded_ == RowBuffer::fewest_rows) {
            start_recorder();
        }
        ++recorded_;
        if (recorder_ != nullptr) {
            find_versions();
            const pg::InContext scope(row_memory_->ecxt_per_tuple_memory);
            recorder_->record(old_.in(old_slot_), is_update() ? new_.in(new_slot_) : nullptr);
        }
    }

    // The first rows are written singly. The statement resets either memory context before each row.
    void start_recorder() {
        const pg::InContext scope(state().es_query_cxt);
        recorder_ = Recorder::start(table(), recorded_ == 0 ? nullptr : &buffer_);
        if (recorded_ == 0) {
            old_slot_ = ExecInitExtraTupleSlot(&state(), table()->rd_att, &TTSOpsHeapTuple);
            new_slot_ = is_update() ? ExecInitExtraTupleSlot(&state(), table()->rd_att, &TTSOpsHeapTuple) : nullptr;
            ExprContext* own = statement_.ps.ps_ExprContext;
            row_memory_ = own != nullptr ? own : GetPerTupleExprContext(&state());
        }
    }

    // The page that the plan is on, if it is a plain index scan of the table.
    Buffer scanned_page() const {
        const auto* scan = reinterpret_cast<const ScanState*>(plan_);
        return IsA(plan_, IndexScanState) && scan->ss_currentRelation == table()
                   ? reinterpret_cast<const BufferHeapTupleTableSlot*>(scan->ss_ScanTupleSlot)->buffer
                   : InvalidBuffer;
    }

    // After a concurrent update, the statement changes a later version than it was offered. Its snapshot keeps the
    // versions between from being removed. Such a version can be this transaction's own, since a rule's statements
    // share a snapshot.
    void find_versions() {
        old_.share(scanned_page(), offered_);
        old_.read(table(), offered_);
        while (!old_.is_last()) {
            new_.follow(table(), old_);
            if (is_update() && new_.is_made_by(state().es_output_cid)) {
                return;
            }
            std::swap(old_, new_);
        }
        if (is_update()) {
            elog(ERROR, "pg_cdc cannot find an updated row of \"%s\"", RelationGetRelationName(table()));
        }
    }

    ModifyTableState& statement_;
    PlanState* plan_;
    ExecProcNodeMtd find_row_;
    ItemPointerData offered_{};
    uint64 recorded_ = 0;
    PinnedRow old_;
    PinnedRow new_;
    TupleTableSlot* old_slot_ = nullptr;
    TupleTableSlot* new_slot_ = nullptr;
    ExprContext* row_memory_ = nullptr;
    RowBuffer buffer_;
    Recorder* recorder_ = nullptr;
};

pg::QueryRegistry<InlineCapture> inline_captures;

TupleTableSlot* next_captured_row(PlanState* plan) {
    return pg::guard([plan] {
        return inline_captures.find([plan](const InlineCapture& capture) { return capture.is_on(plan); })->next();
    });
}

// The statement must count its rows, run in one go, and change one heap table, out of which no row can move. It must
// have no WITH clause that writes, since the trigger would record those writes after the statement's later changes.
bool can_capture_inline(const QueryDesc& query) {
    if ((query.operation != CMD_UPDATE && query.operation != CMD_DELETE) || !IsA(query.planstate, ModifyTableState) ||
        (query.estate->es_top_eflags & (EXEC_FLAG_EXPLAIN_ONLY | EXEC_FLAG_SKIP_TRIGGERS)) != 0) {
        return false;
    }
    const auto* statement = reinterpret_cast<const ModifyTableState*>(query.planstate);
    return statement->canSetTag && !query.plannedstmt->hasReturning && !query.plannedstmt->hasModifyingCTE &&
           statement->mt_nrels == 1 && statement->resultRelInfo->ri_TrigDesc != nullptr &&
           statement->resultRelInfo->ri_RelationDesc->rd_rel->relam == HEAP_TABLE_AM_OID &&
           (query.operation == CMD_DELETE || statement->rootResultRelInfo == statement->resultRelInfo);
}

} // namespace

bool begin_inline_capture(const QueryDesc& query) {
    if (!settings::inline_capture || !can_capture_inline(query)) {
        return false;
    }
    const bool is_update = query.operation == CMD_UPDATE;
    const auto fires_after_each_row = [is_update](const Trigger& trigger) {
        return TRIGGER_TYPE_MATCHES(trigger.tgtype, TRIGGER_TYPE_ROW, TRIGGER_TYPE_AFTER,
                                    is_update ? TRIGGER_TYPE_UPDATE : TRIGGER_TYPE_DELETE);
    };
    auto& statement = *reinterpret_cast<ModifyTableState*>(query.planstate);
    TriggerDesc& description = *statement.resultRelInfo->ri_TrigDesc;
    const std::span triggers(description.triggers, description.numtriggers);
    const auto own = std::find_if(triggers.begin(), triggers.end(), is_row_trigger);
    if (own == triggers.end() || !fires_after_each_row(*own) || own->tgenabled != TRIGGER_FIRES_ALWAYS ||
        own->tgqual != nullptr || own->tgnattr != 0) {
        return false;
    }
    const pg::InContext scope(query.estate->es_query_cxt);
    inline_captures.add(pg::make<InlineCapture>(statement));
    ExecSetExecProcNode(outerPlanState(&statement), next_captured_row);
    own->tgenabled = TRIGGER_DISABLED;
    (is_update ? description.trig_update_after_row : description.trig_delete_after_row) =
        std::count_if(triggers.begin(), triggers.end(), fires_after_each_row) > 1;
    return true;
}

void finish_inline_capture(const QueryDesc& query) {
    if (InlineCapture* capture =
            inline_captures.find([&](const InlineCapture& each) { return each.belongs_to(query); })) {
        capture->finish();
    }
}

} // namespace cdc::capture
