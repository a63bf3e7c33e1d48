#include "store/live/live_scan.hpp"

#include "capture/change_table.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/unpacker.hpp"
#include "store/live/replaced_rows.hpp"

extern "C" {
#include "access/heapam.h"
}

namespace cdc::store {
namespace {

// Its rows have the columns of custom_scan_tlist.
class LiveScan {
public:
    static LiveScan& of(void* node) { return *static_cast<LiveScan*>(node); }

    explicit LiveScan(const CustomExecMethods* methods) {
        node_.ss.ps.type = T_CustomScanState;
        node_.methods = methods;
    }

    void begin() {
        const auto& plan = *reinterpret_cast<CustomScan*>(node_.ss.ps.plan);
        Vector<int> positions;
        for (int i = 0; i < list_length(plan.custom_scan_tlist); ++i) {
            const auto* entry = static_cast<TargetEntry*>(list_nth(plan.custom_scan_tlist, i));
            positions.push_back(reinterpret_cast<Var*>(entry->expr)->varattno - 1);
        }
        columns_ = pg::make<pg::Unpacker>(table()->rd_att, std::span<const int>(positions.data(), positions.size()));
        instance_ = list_nth_int(plan.custom_private, scanned_instance);
        if (const int position = list_nth_int(plan.custom_private, operation_position); position >= 0) {
            operation_ = pg::make<pg::Unpacker>(table()->rd_att, std::span(&position, 1));
        }
    }

    TupleTableSlot* next() {
        if (rows_ == nullptr) {
            rows_ = table_beginscan(table(), state().es_snapshot, 0, nullptr);
        }
        TupleTableSlot* row = ExecClearTuple(node_.ss.ss_ScanTupleSlot);
        for (HeapTuple tuple = nullptr; (tuple = heap_getnext(rows_, ForwardScanDirection)) != nullptr;) {
            if (!is_delete(tuple) && !replaced().contains(tuple->t_self)) {
                columns_->unpack(tuple, row->tts_values, row->tts_isnull);
                return ExecStoreVirtualTuple(row);
            }
            CHECK_FOR_INTERRUPTS();
        }
        return row;
    }

    void restart() {
        if (rows_ != nullptr) {
            table_rescan(rows_, nullptr);
        }
        ExecScanReScan(&node_.ss);
    }

    void end() {
        if (rows_ != nullptr) {
            table_endscan(rows_);
        }
    }

    Size shared_size() const { return table_parallelscan_estimate(table(), state().es_snapshot); }
    void share(void* memory) const { table_parallelscan_initialize(table(), shared(memory), state().es_snapshot); }
    void share_again(void* memory) const { table_parallelscan_reinitialize(table(), shared(memory)); }
    void join(void* memory) { rows_ = table_beginscan_parallel(table(), shared(memory)); }

private:
    static ParallelTableScanDesc shared(void* memory) { return static_cast<ParallelTableScanDesc>(memory); }
    Relation table() const { return node_.ss.ss_currentRelation; }
    const EState& state() const { return *node_.ss.ps.state; }

    bool is_delete(HeapTuple tuple) const {
        if (operation_ == nullptr) {
            return false;
        }
        NullableDatum operation{};
        operation_->unpack(tuple, &operation.value, &operation.isnull);
        return operation.isnull || capture::operation::is_delete(DatumGetChar(operation.value));
    }

    ReplacedRows& replaced() {
        if (replaced_ == nullptr) {
            replaced_ = ReplacedRows::in_query(state().es_query_cxt, instance_);
        }
        return *replaced_;
    }

    CustomScanState node_{}; // first, since the server sees only this
    ObjectId instance_ = 0;
    const pg::Unpacker* columns_ = nullptr;
    const pg::Unpacker* operation_ = nullptr; // null if deletes are shown
    ReplacedRows* replaced_ = nullptr;
    TableScanDesc rows_ = nullptr;
};

TupleTableSlot* next_live_row(ScanState* node) {
    return pg::guard([node] { return LiveScan::of(node).next(); });
}

CustomExecMethods make_live_callbacks() noexcept {
    CustomExecMethods methods{};
    methods.CustomName = live_scan_name;
    methods.BeginCustomScan = [](CustomScanState* node, EState*, int) {
        pg::guard([node] { LiveScan::of(node).begin(); });
    };
    methods.ExecCustomScan = [](CustomScanState* node) {
        const bool is_plain = node->ss.ps.qual == nullptr && node->ss.ps.ps_ProjInfo == nullptr;
        return is_plain ? next_live_row(&node->ss)
                        : ExecScan(&node->ss, next_live_row, [](ScanState*, TupleTableSlot*) { return true; });
    };
    methods.EndCustomScan = [](CustomScanState* node) { LiveScan::of(node).end(); };
    methods.ReScanCustomScan = [](CustomScanState* node) { LiveScan::of(node).restart(); };
    methods.EstimateDSMCustomScan = [](CustomScanState* node, ParallelContext*) {
        return LiveScan::of(node).shared_size();
    };
    methods.InitializeDSMCustomScan = [](CustomScanState* node, ParallelContext*, void* memory) {
        LiveScan::of(node).share(memory);
        LiveScan::of(node).join(memory);
    };
    methods.ReInitializeDSMCustomScan = [](CustomScanState* node, ParallelContext*, void* memory) {
        LiveScan::of(node).share_again(memory);
    };
    methods.InitializeWorkerCustomScan = [](CustomScanState* node, shm_toc*, void* memory) {
        LiveScan::of(node).join(memory);
    };
    return methods;
}

const CustomExecMethods live_callbacks = make_live_callbacks();

} // namespace

const CustomScanMethods live_scan_methods{.CustomName = live_scan_name, .CreateCustomScanState = [](CustomScan*) {
                                              return reinterpret_cast<Node*>(pg::make<LiveScan>(&live_callbacks));
                                          }};

} // namespace cdc::store
