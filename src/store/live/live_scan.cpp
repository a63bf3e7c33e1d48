#include "store/live/live_scan.hpp"

#include "capture/change_table.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/unpacker.hpp"
#include "store/live/foreign_scan.hpp"
#include "store/live/shared_rows.hpp"
#include "store/read/key_hashing.hpp"

extern "C" {
#include "access/heapam.h"
}

namespace cdc::store {
namespace {

// Hashes the keys of a current table's rows.
class StoredKeyHash {
public:
    StoredKeyHash(const catalog::Instance& instance, Relation table)
        : hash_(KeyHash::of_whole_key(instance)), image_(capture::Image::allocate(instance.columns.size())) {
        for (const int i : instance.key_indexes()) {
            const int position = pg::require_column(table, instance.columns[i].name, instance.columns[i].type.type);
            columns_.emplace_back(i, pg::Unpacker(table->rd_att, std::span(&position, 1)));
        }
    }

    uint32 of(HeapTuple row) const {
        for (const auto& [i, column] : columns_) {
            column.unpack(row, &image_.values[i], &image_.nulls[i]);
        }
        MemoryContextReset(per_row_);
        const pg::InContext scope(per_row_);
        return hash_.of(image_);
    }

private:
    KeyHash hash_;
    capture::Image image_;
    Vector<std::pair<int, pg::Unpacker>> columns_;
    MemoryContext per_row_ = pg::create_context(CurrentMemoryContext);
};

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
        HeapTuple tuple = is_scanned_ ? nullptr : next_scanned();
        if (tuple == nullptr && (tuple = next_set_aside()) == nullptr) {
            return row;
        }
        columns_->unpack(tuple, row->tts_values, row->tts_isnull);
        return ExecStoreVirtualTuple(row);
    }

    void restart() {
        is_scanned_ = false;
        set_aside_.clear();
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

    // The shared memory holds the SharedRows, and then the server's description of the scan.
    Size shared_size() {
        const PendingScan* pending = sole_pending_scan();
        const bool can_share =
            pending != nullptr && pending->instance().current_table == table()->rd_id && pending->can_publish();
        shared_changes_ = can_share ? SharedRows::changes_to_share(pending->instance(), state().es_snapshot) : 0;
        return SharedRows::size_for(shared_changes_) + table_parallelscan_estimate(table(), state().es_snapshot);
    }

    void share(void* memory) const {
        if (auto* shared = new (memory) SharedRows(shared_changes_); shared->is_in_use()) {
            shared->note_keys(sole_pending_scan()->instance(), state().es_snapshot);
        }
        table_parallelscan_initialize(table(), scan_in(memory), state().es_snapshot);
    }

    void share_again(void* memory) const { table_parallelscan_reinitialize(table(), scan_in(memory)); }

    void join(void* memory) {
        rows_ = table_beginscan_parallel(table(), scan_in(memory));
        auto* shared = static_cast<SharedRows*>(memory);
        if (PendingScan* pending = sole_pending_scan(); pending != nullptr && shared->is_in_use()) {
            const pg::InContext scope(state().es_query_cxt);
            pending->publish_to(shared);
            shared_ = shared;
            keys_ = pg::make<StoredKeyHash>(pending->instance(), table());
        }
    }

    // The shared memory is about to go.
    void leave() {
        if (std::exchange(shared_, nullptr) != nullptr) {
            sole_pending_scan()->publish_to(nullptr);
        }
    }

private:
    static ParallelTableScanDesc scan_in(void* memory) {
        return reinterpret_cast<ParallelTableScanDesc>(static_cast<char*>(memory) +
                                                       static_cast<SharedRows*>(memory)->size());
    }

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

    PendingScan* sole_pending_scan() const {
        const Vector<PendingScan*> scans = pending_scans(state().es_query_cxt, instance_);
        return scans.size() == 1 ? scans.front() : nullptr;
    }

    ReplacedRows& replaced() {
        if (replaced_ == nullptr) {
            const pg::InContext scope(state().es_query_cxt);
            replaced_ = shared_ != nullptr && shared_->is_published()
                            ? pg::make<ReplacedRows>(pg::make<RowSet>(shared_->published_rows()))
                            : ReplacedRows::in_query(state().es_query_cxt, instance_);
        }
        return *replaced_;
    }

    // Also false for a row that it sets aside until the replaced rows are published.
    bool is_live(HeapTuple tuple) {
        if (replaced_ != nullptr || shared_ == nullptr || shared_->is_published()) {
            return !replaced().contains(tuple->t_self);
        }
        const bool may_be_replaced = shared_->may_have_key(keys_->of(tuple));
        if (may_be_replaced) {
            set_aside_.push_back(tuple->t_self);
        }
        return !may_be_replaced;
    }

    HeapTuple next_scanned() {
        for (HeapTuple tuple = nullptr; (tuple = heap_getnext(rows_, ForwardScanDirection)) != nullptr;) {
            if (!is_delete(tuple) && is_live(tuple)) {
                return tuple;
            }
            CHECK_FOR_INTERRUPTS();
        }
        is_scanned_ = true;
        return nullptr;
    }

    HeapTuple next_set_aside() {
        while (!set_aside_.empty()) {
            CHECK_FOR_INTERRUPTS();
            ItemPointerData place = set_aside_.back();
            set_aside_.pop_back();
            if (replaced().contains(place)) {
                continue;
            }
            if (fetched_ == nullptr) {
                const pg::InContext scope(state().es_query_cxt);
                fetched_ = table_slot_create(table(), &node_.ss.ps.state->es_tupleTable);
            }
            if (!table_tuple_fetch_row_version(table(), &place, state().es_snapshot, fetched_)) {
                elog(ERROR, "pg_cdc cannot find a row of \"%s\" that it has seen", RelationGetRelationName(table()));
            }
            return ExecFetchSlotHeapTuple(fetched_, false, nullptr);
        }
        return nullptr;
    }

    CustomScanState node_{}; // first, since the server sees only this
    ObjectId instance_ = 0;
    const pg::Unpacker* columns_ = nullptr;
    const pg::Unpacker* operation_ = nullptr; // null if deletes are shown
    ReplacedRows* replaced_ = nullptr;
    TableScanDesc rows_ = nullptr;
    bool is_scanned_ = false;

    // For a parallel scan; see SharedRows.
    std::size_t shared_changes_ = 0;
    SharedRows* shared_ = nullptr;
    const StoredKeyHash* keys_ = nullptr;
    Vector<ItemPointerData> set_aside_;
    TupleTableSlot* fetched_ = nullptr;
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
        return pg::guard([node] { return LiveScan::of(node).shared_size(); });
    };
    methods.InitializeDSMCustomScan = [](CustomScanState* node, ParallelContext*, void* memory) {
        pg::guard([=] {
            LiveScan::of(node).share(memory);
            LiveScan::of(node).join(memory);
        });
    };
    methods.ReInitializeDSMCustomScan = [](CustomScanState* node, ParallelContext*, void* memory) {
        LiveScan::of(node).share_again(memory);
    };
    methods.InitializeWorkerCustomScan = [](CustomScanState* node, shm_toc*, void* memory) {
        pg::guard([=] { LiveScan::of(node).join(memory); });
    };
    methods.ShutdownCustomScan = [](CustomScanState* node) { pg::guard([node] { LiveScan::of(node).leave(); }); };
    return methods;
}

const CustomExecMethods live_callbacks = make_live_callbacks();

} // namespace

const CustomScanMethods live_scan_methods{.CustomName = live_scan_name, .CreateCustomScanState = [](CustomScan*) {
                                              return reinterpret_cast<Node*>(pg::make<LiveScan>(&live_callbacks));
                                          }};

} // namespace cdc::store
