#include "store/live/foreign_scan.hpp"

#include "pg/error.hpp"
#include "pg/query_registry.hpp"
#include "store/live/foreign_rows.hpp"
#include "store/live/live_check.hpp"
#include "pg/role.hpp"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "utils/tuplestore.h"
}

namespace cdc::store {
namespace {

// A key becomes deferrable without waiting for readers, whose caches may hear of it only after they see its changes.
const catalog::Instance& with_latest_key(const catalog::Instance& cached) {
    constexpr int deferrable_key = 6;
    bool is_deferrable = false;
    catalog::scan("instances", "instances_pkey", Int32GetDatum(cached.id), SnapshotSelf,
                  [&](const pg::Row& row) { is_deferrable = row.get<bool>(deferrable_key); });
    if (cached.deferrable_key || !is_deferrable) {
        return cached;
    }
    auto* latest = pg::make<catalog::Instance>(cached);
    latest->deferrable_key = true;
    return *latest;
}

// Reads its rows when they are first wanted, and keeps them for rescans.
class Scan {
public:
    explicit Scan(ForeignScanState* node)
        : node_(node), plan_(reinterpret_cast<ForeignScan*>(node->ss.ps.plan)),
          instance_(with_latest_key(instance_behind(table()->rd_id))) {}

    ObjectId instance() const { return instance_.id; }
    bool is_pending() const { return table()->rd_id == instance_.pending_table; }
    MemoryContext query_memory() const { return node_->ss.ps.state->es_query_cxt; }

    const Vector<ItemPointerData>& replaced_rows() {
        fill();
        return replaced_;
    }

    TupleTableSlot* next() {
        if (!std::exchange(positioned_, true)) {
            fill();
            rewind();
        }
        if (rows_ != nullptr) {
            // The slot frees a row that was read from disk, and by then the caller's memory has been reset.
            const pg::InContext scope(query_memory());
            tuplestore_gettupleslot(rows_, true, false, output_);
            return output_;
        }
        if (next_match_ == end_of_matches_) {
            return ExecClearTuple(node_->ss.ss_ScanTupleSlot);
        }
        return ExecStoreMinimalTuple(by_key_[next_match_++], output_, false);
    }

    void restart() { positioned_ = false; }

    void discard() {
        if (rows_ != nullptr) {
            ExecClearTuple(output_);
            tuplestore_end(std::exchange(rows_, nullptr));
        }
        std::for_each(by_key_.begin(), by_key_.end(), heap_free_minimal_tuple);
        by_key_.clear();
    }

private:
    Relation table() const { return node_->ss.ss_currentRelation; }
    Snapshot snapshot() const { return node_->ss.ps.state->es_snapshot; }
    const List* part(PlanPart which) const { return static_cast<List*>(list_nth(plan_->fdw_private, which)); }

    // A scan that finds nothing unapplied, as most do, never pays for this.
    void prepare() {
        if (output_ != nullptr) {
            return;
        }
        EState* state = node_->ss.ps.state;
        output_ = ExecInitExtraTupleSlot(state, table()->rd_att, &TTSOpsMinimalTuple);
        input_ = ExecInitExtraTupleSlot(state, table()->rd_att, &TTSOpsVirtual);
        expressions_ = CreateExprContext(state);
        layout_.emplace(instance_, table(), is_pending() ? pending_headers() : log_headers());
        key_ = instance_.key_indexes();
        const int values = list_length(part(bound_strategies)) + list_length(part(lookup_comparison));
        for (int i = 0; i < values; ++i) {
            values_.push_back(ExecInitExpr(static_cast<Expr*>(list_nth(plan_->fdw_exprs, i)), &node_->ss.ps));
        }
        key_condition_ = ExecInitQual(list_copy_tail(plan_->fdw_exprs, values), &node_->ss.ps);
        if (part(lookup_comparison) != NIL) {
            fmgr_info(linitial_oid(part(lookup_comparison)), &compare_key_);
        }
        unneeded_.assign(table()->rd_att->natts, true);
        for (int i = 0; i < list_length(part(needed_columns)); ++i) {
            unneeded_[list_nth_int(part(needed_columns), i)] = false;
        }
    }

    NullableDatum evaluate(std::size_t value) const {
        NullableDatum result{};
        result.value = ExecEvalExprSwitchContext(values_[value], expressions_, &result.isnull);
        return result;
    }

    // An LSN is a commit time, so either table has such a range.
    capture::Range bounded_range() const {
        capture::Range range;
        for (int i = 0; i < list_length(part(bound_strategies)); ++i) {
            const NullableDatum value = evaluate(i);
            const int strategy = list_nth_int(part(bound_strategies), i);
            // Narrower integers are widened in a Datum.
            const Lsn lsn = std::clamp<Lsn>(DatumGetInt64(value.value), no_lsn, last_lsn - 1);
            if (value.isnull) {
                return {no_lsn, no_lsn};
            }
            if (strategy >= BTEqualStrategyNumber) {
                range.after = std::max(range.after, strategy == BTGreaterStrategyNumber ? lsn : lsn - 1);
            }
            if (strategy <= BTEqualStrategyNumber) {
                range.through = std::min(range.through, strategy == BTLessStrategyNumber ? lsn - 1 : lsn);
            }
        }
        return range;
    }

    bool wants_key(const capture::Image& image) const {
        const pg::NewRow row(input_);
        for (const int i : key_) {
            row.set(layout_->position(i), image.values[i], image.nulls[i]);
        }
        expressions_->ecxt_scantuple = row.finish();
        return ExecQualAndReset(key_condition_, expressions_);
    }

    void keep(const Version& version) {
        TupleTableSlot* row = layout_->write(pg::NewRow(input_), version).finish();
        for (std::size_t i = 0; i < unneeded_.size(); ++i) {
            row->tts_isnull[i] |= unneeded_[i];
        }
        if (rows_ != nullptr) {
            tuplestore_puttupleslot(rows_, row);
        } else {
            const pg::InContext scope(query_memory());
            by_key_.push_back(ExecCopySlotMinimalTuple(row));
        }
    }

    // Rows that will be looked up by key stay in memory, in key order; others can spill.
    void read(FunctionRef<void(const RowRequest&)> reader) {
        discard();
        if (part(lookup_comparison) == NIL) {
            rows_ = tuplestore_begin_heap(false, false, work_mem);
        }
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        const auto wants = [&](const capture::Image& image) { return wants_key(image); };
        const KeyFilter filter = wants;
        const auto needs = [&](Header header) { return !unneeded_[layout_->position(header)]; };
        const auto emit = [&](const Version& version) { keep(version); };
        reader({instance_, snapshot(), key_condition_ == nullptr ? nullptr : &filter, needs, emit});
    }

    void fill() {
        const pg::InContext scope(query_memory());
        const bool first_time = !std::exchange(filled_, true);
        if (!is_pending()) {
            prepare();
            if (const capture::Range range = bounded_range();
                first_time || range.after != range_.after || range.through != range_.through) {
                range_ = range;
                read([&](const RowRequest& request) { read_log(request, range); });
            }
            return;
        }
        if (first_time) {
            read_unapplied();
        }
        if (doubt_) {
            prepare();
            if (bounded_range().through >= doubt_->since) {
                refuse_live_read(instance_, *doubt_);
            }
        }
    }

    void read_unapplied() {
        const bool open_only = part(open_versions_only) != NIL;
        // pg_cdc's own comparisons read the table itself, in order to mend what is in doubt.
        const bool is_checked = part(through_view) != NIL || !pg::security::has(pg::security::run_as);
        doubt_ = is_checked ? find_doubt(instance_, snapshot(), open_only) : std::nullopt;
        const std::optional<Selection> selection = unapplied_selection(instance_, snapshot());
        if (!selection) {
            return;
        }
        const char* flaw = nullptr;
        prepare();
        read([&](const RowRequest& request) {
            flaw = read_pending(request, *selection, open_only,
                                [&](const ItemPointerData& row) { replaced_.push_back(row); });
        });
        if (flaw != nullptr && is_checked && instance_.enabled && !doubt_) {
            doubt_ = doubt_from_changes(flaw);
        }
    }

    void rewind() {
        next_match_ = end_of_matches_ = 0;
        if (rows_ != nullptr) {
            tuplestore_rescan(rows_);
        }
        if (by_key_.empty()) {
            return;
        }
        ResetExprContext(expressions_);
        const NullableDatum sought = evaluate(values_.size() - 1);
        const catalog::StoredColumn& column = instance_.columns[key_.front()];
        const auto order = [&](MinimalTuple row) {
            bool is_null = false;
            const Datum key =
                slot_getattr(ExecStoreMinimalTuple(row, output_, false), layout_->position(key_.front()) + 1, &is_null);
            return is_null || sought.isnull
                       ? 1
                       : DatumGetInt32(FunctionCall2Coll(&compare_key_, column.type.collation, key, sought.value));
        };
        const auto first =
            std::partition_point(by_key_.begin(), by_key_.end(), [&](MinimalTuple row) { return order(row) < 0; });
        next_match_ = first - by_key_.begin();
        end_of_matches_ =
            std::find_if(first, by_key_.end(), [&](MinimalTuple row) { return order(row) != 0; }) - by_key_.begin();
    }

    ForeignScanState* node_;
    ForeignScan* plan_;
    const catalog::Instance& instance_;

    std::optional<VersionLayout> layout_;
    Vector<int> key_;
    Vector<bool> unneeded_;
    TupleTableSlot* input_ = nullptr;
    TupleTableSlot* output_ = nullptr;
    ExprContext* expressions_ = nullptr;
    Vector<ExprState*> values_;
    ExprState* key_condition_ = nullptr;
    FmgrInfo compare_key_{};

    bool filled_ = false;
    std::optional<Doubt> doubt_;
    capture::Range range_;
    Tuplestorestate* rows_ = nullptr;
    Vector<MinimalTuple> by_key_;
    Vector<ItemPointerData> replaced_;

    bool positioned_ = false;
    std::size_t next_match_ = 0;
    std::size_t end_of_matches_ = 0;
};

pg::QueryRegistry<Scan> scans;

void begin_scan(ForeignScanState* node) {
    auto* scan = pg::make<Scan>(node);
    const pg::InContext scope(scan->query_memory());
    scans.add(scan);
    node->fdw_state = scan;
}

Scan& scan_of(const ForeignScanState* node) {
    return *static_cast<Scan*>(node->fdw_state);
}

} // namespace

FdwRoutine* make_foreign_routine() {
    FdwRoutine* routine = makeNode(FdwRoutine);
    set_planner_callbacks(*routine);
    routine->BeginForeignScan = [](ForeignScanState* node, int) { pg::guard([&] { begin_scan(node); }); };
    routine->IterateForeignScan = [](ForeignScanState* node) {
        return pg::guard([&] { return scan_of(node).next(); });
    };
    routine->ReScanForeignScan = [](ForeignScanState* node) { scan_of(node).restart(); };
    routine->EndForeignScan = [](ForeignScanState* node) { scan_of(node).discard(); };
    return routine;
}

bool visit_replaced_rows(MemoryContext query, ObjectId instance, FunctionRef<void(const ItemPointerData&)> visit) {
    bool found = false;
    scans.for_each([&](Scan& scan) {
        if (scan.query_memory() == query && scan.instance() == instance && scan.is_pending()) {
            const Vector<ItemPointerData>& rows = scan.replaced_rows();
            std::for_each(rows.begin(), rows.end(), visit);
            found = true;
        }
    });
    return found;
}

} // namespace cdc::store
