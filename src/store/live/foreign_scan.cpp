#include "store/live/foreign_scan.hpp"

#include "pg/error.hpp"
#include "pg/query_registry.hpp"
#include "pg/role.hpp"
#include "store/live/foreign_rows.hpp"
#include "store/live/kept_rows.hpp"
#include "store/live/live_check.hpp"
#include "store/live/scan_conditions.hpp"
#include "store/live/shared_rows.hpp"
#include "store/read/key_search.hpp"

namespace cdc::store {
namespace {

// Rows that will be looked up are kept beside the reader's sort, which has work_mem to itself.
constexpr int most_kilobytes_for_lookups = 4096;

// A key becomes deferrable without waiting for readers, whose caches may hear of it only after they see its changes.
// The result lasts as long as a cached instance does.
const catalog::Instance& with_latest_key(const catalog::Instance& cached) {
    constexpr int deferrable_key = 6;
    bool is_deferrable = false;
    catalog::scan("instances", "instances_pkey", Int32GetDatum(cached.id), SnapshotSelf,
                  [&](const pg::Row& row) { is_deferrable = row.get<bool>(deferrable_key); });
    if (cached.deferrable_key || !is_deferrable) {
        return cached;
    }
    const pg::InContext scope(TopTransactionContext);
    auto* latest = pg::make<catalog::Instance>(cached);
    latest->deferrable_key = true;
    return *latest;
}

// What one run of the reader gave: the rows of every key, or of the keys that have one hash.
struct Reading {
    MemoryContext memory; // holds this too
    std::optional<uint32> hash;
    KeptRows rows;
    RowSet replaced;

    static void discard(Reading*& reading) {
        if (Reading* gone = std::exchange(reading, nullptr)) {
            gone->rows.close();
            MemoryContextDelete(gone->memory);
        }
    }
};

// Reads its rows when they are first wanted, and keeps them for rescans. If each rescan asks for another key, as in a
// join, it reads key by key until that has cost as much as reading them all.
class Scan final : public PendingScan {
public:
    explicit Scan(ForeignScanState* node) : node_(node), cached_(instance_behind(table()->rd_id)) {}

    // Only the reading of changes needs the latest key.
    const catalog::Instance& instance() const override {
        if (latest_ == nullptr) {
            latest_ = &with_latest_key(cached_);
        }
        return *latest_;
    }

    ObjectId instance_id() const { return cached_.id; }
    bool is_pending() const { return table()->rd_id == cached_.pending_table; }
    MemoryContext query_memory() const { return node_->ss.ps.state->es_query_cxt; }

    bool can_publish() const override {
        return !is_lookup() && !find_doubt(cached_, snapshot(), part(open_versions_only) != NIL);
    }

    void publish_to(SharedRows* shared) override {
        shared_ = shared;
        publish();
    }

    RowSet* replaced_rows() override {
        start();
        return search_ != nullptr ? nullptr : whole_ != nullptr ? &whole_->replaced : &no_rows_;
    }

    bool replaces(const ItemPointerData& row) override {
        if (search_ != nullptr && search_->has_cost_a_full_read()) {
            read_whole();
        }
        if (RowSet* all = whole_ != nullptr && !doubt_ ? &whole_->replaced : replaced_rows()) {
            return all->contains(row);
        }
        const std::optional<uint32> hash = hash_of_stored(row);
        if (!hash) {
            return false;
        }
        Reading* reading = shown_ != nullptr && shown_->hash == hash ? shown_ : read_ahead(*hash);
        return reading != nullptr && reading->replaced.contains(row);
    }

    TupleTableSlot* next() {
        if (!std::exchange(is_positioned_, true)) {
            start();
            position();
        }
        while (source_ != nullptr && source_->rows.next(output_)) {
            const int order = source_ == whole_ && is_lookup() ? compare_with_given_key(output_) : 0;
            if (order == 0) {
                return output_;
            }
            source_ = order > 0 ? nullptr : source_;
        }
        return ExecClearTuple(node_->ss.ss_ScanTupleSlot);
    }

    void restart() { is_positioned_ = false; }

    void discard() {
        if (output_ != nullptr) {
            ExecClearTuple(output_);
        }
        source_ = nullptr;
        for (Reading** reading : {&whole_, &shown_, &ahead_}) {
            Reading::discard(*reading);
        }
        end_search();
    }

private:
    Relation table() const { return node_->ss.ss_currentRelation; }
    Snapshot snapshot() const { return node_->ss.ps.state->es_snapshot; }
    const List* part(PlanPart which) const {
        return plan_part(*reinterpret_cast<ForeignScan*>(node_->ss.ps.plan), which);
    }
    bool is_lookup() const { return part(key_varies) != NIL; }

    // A scan that finds nothing unapplied, as most do, never needs its slots, layout and conditions.
    void prepare() {
        if (output_ != nullptr) {
            return;
        }
        const pg::InContext scope(query_memory());
        EState* state = node_->ss.ps.state;
        output_ = ExecInitExtraTupleSlot(state, table()->rd_att, &TTSOpsMinimalTuple);
        input_ = ExecInitExtraTupleSlot(state, table()->rd_att, &TTSOpsVirtual);
        layout_.emplace(instance(), table(), is_pending() ? pending_headers() : log_headers());
        conditions_.emplace(node_, instance(), *layout_);
        unneeded_.assign(table()->rd_att->natts, true);
        for (int i = 0; i < list_length(part(needed_columns)); ++i) {
            unneeded_[list_nth_int(part(needed_columns), i)] = false;
        }
    }

    // A log table starts over whenever its bounds have changed.
    void start() {
        const pg::InContext scope(query_memory());
        const bool is_first = !std::exchange(is_started_, true);
        if (is_pending()) {
            if (is_first) {
                start_pending();
                publish();
            }
            refuse_if_in_doubt();
            return;
        }
        if (is_first) {
            require_same_shape_since(cached_, snapshot());
        }
        prepare();
        const capture::Range range = conditions_->range();
        if (is_first || range.after != selection_.range.after || range.through != selection_.range.through) {
            discard();
            selection_ = {.snapshot = snapshot(), .range = range};
            start_reading();
        }
    }

    void start_pending() {
        // pg_cdc's own comparisons read the table itself, in order to mend what is in doubt.
        is_checked_ = part(through_view) != NIL || !pg::security::has(pg::security::run_as);
        doubt_ = is_checked_ ? find_doubt(cached_, snapshot(), part(open_versions_only) != NIL) : std::nullopt;
        if (const std::optional<Selection> selection = unapplied_selection(cached_, snapshot())) {
            prepare();
            selection_ = *selection;
            start_reading();
        }
    }

    void publish() const {
        if (shared_ != nullptr && whole_ != nullptr) {
            shared_->publish(whole_->replaced);
        }
    }

    void refuse_if_in_doubt() {
        if (doubt_) {
            prepare();
            if (conditions_->range().through >= doubt_->since) {
                refuse_live_read(instance(), *doubt_);
            }
        }
    }

    void start_reading() {
        if (!is_lookup() || conditions_->key_hash() == nullptr) {
            read_whole();
            return;
        }
        search_memory_ = pg::create_context(query_memory());
        const pg::InContext scope(search_memory_);
        search_ = pg::make<KeySearch>(instance(), *conditions_->key_hash(),
                                      is_pending() ? KeySearch::Use::versions_repeatedly
                                                   : KeySearch::Use::changes_repeatedly);
    }

    void end_search() {
        if (std::exchange(search_, nullptr) != nullptr) {
            MemoryContextDelete(search_memory_);
        }
    }

    void read_whole() {
        end_search();
        if (is_lookup() || !is_pending() || conditions_->key_hash() == nullptr || !conditions_->find_given_key()) {
            whole_ = read(nullptr, std::nullopt);
            return;
        }
        KeySearch search(instance(), *conditions_->key_hash(), KeySearch::Use::versions_once);
        search.seek_all(conditions_->hashes_of_given_keys());
        whole_ = read(&search, std::nullopt);
    }

    // The rows of a hash that the current table's branch has asked about are most often the next to be shown. Null if
    // there are none.
    Reading* read_ahead(uint32 hash) {
        if (ahead_ == nullptr || ahead_->hash != hash) {
            Reading::discard(ahead_);
            search_->seek(hash);
            ahead_ = search_->may_find() ? read(search_, hash) : nullptr;
        }
        return ahead_;
    }

    Reading* read(KeySearch* search, std::optional<uint32> hash) {
        Reading* reading = nullptr;
        {
            const pg::InContext own(pg::create_context(query_memory()));
            const int kilobytes = is_lookup() ? std::min(work_mem, most_kilobytes_for_lookups) : work_mem;
            reading = pg::make<Reading>(Reading{CurrentMemoryContext, hash, KeptRows(kilobytes), {}});
        }
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        const auto wants_key = [&](const capture::Image& image) { return conditions_->wants_key(image); };
        const auto wants_commit = [&](Lsn lsn, TimestampTz time) { return conditions_->wants_commit(lsn, time); };
        const auto needs = [&](Header header) { return !unneeded_[layout_->position(header)]; };
        const auto emit = [&](const Version& version) { keep(reading->rows, version); };
        const KeyFilter keys = wants_key;
        const CommitFilter commits = wants_commit;
        const RowRequest request{instance(), snapshot(), conditions_->filters_keys() ? &keys : nullptr, needs, emit};
        Selection selection = selection_;
        selection.commits = conditions_->filters_commits() ? &commits : nullptr;
        selection.search = search;
        if (!is_pending()) {
            read_log(request, selection);
            return reading;
        }
        const char* flaw = read_pending(request, selection, part(open_versions_only) != NIL,
                                        [&](const ItemPointerData& row) { reading->replaced.add(row); });
        reading->replaced.sort();
        if (flaw != nullptr && is_checked_ && instance().enabled && !doubt_) {
            const pg::InContext lasting(query_memory());
            doubt_ = doubt_from_changes(flaw);
            refuse_if_in_doubt();
        }
        return reading;
    }

    void keep(KeptRows& rows, const Version& version) {
        TupleTableSlot* row = layout_->write(pg::NewRow(input_), version).finish();
        for (std::size_t i = 0; i < unneeded_.size(); ++i) {
            row->tts_isnull[i] |= unneeded_[i];
        }
        rows.add(row);
    }

    // Chooses the rows of this rescan.
    void position() {
        source_ = nullptr;
        if (whole_ == nullptr && search_ == nullptr) {
            return;
        }
        ExecClearTuple(output_);
        if (is_lookup() && !conditions_->find_given_key()) {
            return;
        }
        if (search_ != nullptr && search_->has_cost_a_full_read()) {
            read_whole();
        }
        if (search_ != nullptr) {
            show(conditions_->hash_of_given_key());
        } else if (source_ = whole_; is_lookup()) {
            whole_->rows.seek(output_, conditions_->given_positions(),
                              [&](const Datum* key) { return conditions_->compare_with_given_key(key); });
        } else {
            whole_->rows.rewind();
        }
    }

    void show(uint32 hash) {
        if (shown_ == nullptr || shown_->hash != hash) {
            Reading::discard(shown_);
            read_ahead(hash);
            shown_ = std::exchange(ahead_, nullptr);
        }
        if (source_ = shown_; source_ != nullptr) {
            source_->rows.rewind();
        }
    }

    int compare_with_given_key(TupleTableSlot* row) const {
        std::array<Datum, INDEX_MAX_KEYS> key;
        bool is_null = false;
        std::ranges::transform(conditions_->given_positions(), key.begin(),
                               [&](int position) { return slot_getattr(row, position + 1, &is_null); });
        return conditions_->compare_with_given_key(key.data());
    }

    // Nothing if the current table has no such row: anyone can call cdc.is_live().
    std::optional<uint32> hash_of_stored(ItemPointerData place) {
        const pg::OpenRelation current(instance().current_table, AccessShareLock);
        if (stored_ == nullptr) {
            const pg::InContext scope(query_memory());
            stored_ = table_slot_create(current, &node_->ss.ps.state->es_tupleTable);
            stored_pages_ = RelationGetNumberOfBlocks(current);
            for (const catalog::StoredColumn& column : instance().columns) {
                stored_positions_.push_back(
                    column.key_position > 0 ? pg::require_column(current, column.name, column.type.type) : -1);
            }
        }
        if (!ItemPointerIsValid(&place) || ItemPointerGetBlockNumber(&place) >= stored_pages_ ||
            !table_tuple_fetch_row_version(current, &place, snapshot(), stored_)) {
            return std::nullopt;
        }
        return conditions_->key_hash()->of(stored_, stored_positions_);
    }

    ForeignScanState* node_;
    const catalog::Instance& cached_;
    mutable const catalog::Instance* latest_ = nullptr;

    std::optional<VersionLayout> layout_;
    std::optional<ScanConditions> conditions_;
    Vector<bool> unneeded_;
    TupleTableSlot* input_ = nullptr;
    TupleTableSlot* output_ = nullptr;

    bool is_started_ = false;
    bool is_checked_ = false;
    std::optional<Doubt> doubt_;
    Selection selection_;
    Reading* whole_ = nullptr;
    RowSet no_rows_;
    SharedRows* shared_ = nullptr;

    // While it reads key by key.
    KeySearch* search_ = nullptr;
    MemoryContext search_memory_ = nullptr;
    Reading* shown_ = nullptr; // the plan may still hold one of its rows
    Reading* ahead_ = nullptr;
    TupleTableSlot* stored_ = nullptr;
    BlockNumber stored_pages_ = 0;
    Vector<int> stored_positions_;

    bool is_positioned_ = false;
    Reading* source_ = nullptr; // of this rescan's rows; null once there are no more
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

Vector<PendingScan*> pending_scans(MemoryContext query, ObjectId instance) {
    Vector<PendingScan*> found;
    scans.for_each([&](Scan& scan) {
        if (scan.query_memory() == query && scan.instance_id() == instance && scan.is_pending()) {
            found.push_back(&scan);
        }
    });
    return found;
}

} // namespace cdc::store
