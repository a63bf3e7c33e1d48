#include "store/views/history_scan.hpp"

#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::store {
namespace {

class HistoryScan {
public:
    static HistoryScan& of(void* node) { return *static_cast<HistoryScan*>(node); }

    explicit HistoryScan(const CustomExecMethods* methods) {
        node_.ss.ps.type = T_CustomScanState;
        node_.methods = methods;
    }

    void begin(EState* state) {
        const auto& plan = *reinterpret_cast<CustomScan*>(node_.ss.ps.plan);
        values_ = ExecInitExprList(plan.custom_exprs, &node_.ss.ps);
        value_context_ = CreateExprContext(state);
    }

    TupleTableSlot* next() {
        if (!std::exchange(has_started_, true)) {
            start();
        }
        TupleTableSlot* row = ExecClearTuple(node_.ss.ss_ScanTupleSlot);
        if (is_done_ || !index_getnext_slot(scan_, ForwardScanDirection, stored_)) {
            is_done_ = true;
            return row;
        }
        slot_getallattrs(stored_);
        std::copy_n(stored_->tts_values, table()->rd_att->natts, row->tts_values);
        std::copy_n(stored_->tts_isnull, table()->rd_att->natts, row->tts_isnull);
        is_done_ = DatumGetTimestampTz(row->tts_values[end_position_]) > last_instant_;
        return ExecStoreVirtualTuple(row);
    }

    void restart() {
        has_started_ = false;
        ExecScanReScan(&node_.ss);
    }

    void end() {
        if (scan_ != nullptr) {
            ExecClearTuple(stored_);
            index_endscan(scan_);
            index_close(index_, NoLock);
        }
    }

private:
    Relation table() const { return node_.ss.ss_currentRelation; }
    int key_count() const { return list_length(values_) - 1; }

    void open() {
        EState* state = node_.ss.ps.state;
        const pg::InContext scope(state->es_query_cxt);
        const List* parts = reinterpret_cast<CustomScan*>(node_.ss.ps.plan)->custom_private;
        index_ = index_open(linitial_oid(parts), AccessShareLock);
        const int16* columns = index_->rd_index->indkey.values;
        end_position_ = columns[key_count() - 1] - 1;
        keys_ = static_cast<ScanKey>(palloc(key_count() * sizeof(ScanKeyData)));
        for (int i = 0; i < key_count(); ++i) {
            const Oid comparison = list_nth_oid(parts, 1 + 2 * i);
            int strategy = 0;
            Oid left = InvalidOid;
            Oid right = InvalidOid;
            get_op_opfamily_properties(comparison, index_->rd_opfamily[i], false, &strategy, &left, &right);
            ScanKeyEntryInitialize(&keys_[i], 0, static_cast<AttrNumber>(i + 1), strategy, right,
                                   list_nth_oid(parts, 2 + 2 * i), get_opcode(comparison), 0);
        }
        stored_ = table_slot_create(table(), &state->es_tupleTable);
        scan_ = pg::compat::begin_index_scan(table(), index_, state->es_snapshot, key_count());
    }

    // No version meets a condition on a NULL.
    void start() {
        if (scan_ == nullptr) {
            open();
        }
        ResetExprContext(value_context_);
        is_done_ = false;
        for (int i = 0; i <= key_count() && !is_done_; ++i) {
            const Datum value =
                ExecEvalExprSwitchContext(static_cast<ExprState*>(list_nth(values_, i)), value_context_, &is_done_);
            if (i < key_count()) {
                keys_[i].sk_argument = value;
            } else {
                last_instant_ = DatumGetTimestampTz(value);
            }
        }
        if (!is_done_) {
            index_rescan(scan_, keys_, key_count(), nullptr, 0);
        }
    }

    CustomScanState node_{}; // first, since the server sees only this
    List* values_ = NIL;
    ExprContext* value_context_ = nullptr;
    Relation index_ = nullptr;
    ScanKey keys_ = nullptr;
    IndexScanDesc scan_ = nullptr;
    TupleTableSlot* stored_ = nullptr;
    int end_position_ = 0;
    TimestampTz last_instant_ = 0;
    bool has_started_ = false;
    bool is_done_ = false;
};

CustomExecMethods make_history_callbacks() noexcept {
    CustomExecMethods methods{};
    methods.CustomName = history_scan_name;
    methods.BeginCustomScan = [](CustomScanState* node, EState* state, int) { HistoryScan::of(node).begin(state); };
    methods.ExecCustomScan = [](CustomScanState* node) {
        return ExecScan(
            &node->ss, [](ScanState* scan) { return pg::guard([scan] { return HistoryScan::of(scan).next(); }); },
            [](ScanState*, TupleTableSlot*) { return true; });
    };
    methods.EndCustomScan = [](CustomScanState* node) { HistoryScan::of(node).end(); };
    methods.ReScanCustomScan = [](CustomScanState* node) { HistoryScan::of(node).restart(); };
    return methods;
}

const CustomExecMethods history_callbacks = make_history_callbacks();

} // namespace

const CustomScanMethods history_scan_methods{.CustomName = history_scan_name, .CreateCustomScanState = [](CustomScan*) {
                                                 return reinterpret_cast<Node*>(
                                                     pg::make<HistoryScan>(&history_callbacks));
                                             }};

} // namespace cdc::store
